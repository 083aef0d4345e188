/*
 * A pack lies between a head and a tail that zstd skips. The tail has the CRC-32 of all bytes before it. Either one
 * shows that a file was sealed, so the loss of the other is noticed. zstd's own checksum would not do: it covers only
 * the content, and a flipped bit can turn it off.
 */
#pragma once

#include "os/errors.h"

#include <stdint.h>

/* These return false with errno set. */
struct sealer {
    int descriptor;
    uint32_t checksum;
};
bool sealer_begin(struct sealer *sealer, int descriptor);
bool sealer_write(struct sealer *sealer, const void *bytes, size_t size);
bool sealer_end(struct sealer *sealer);

/* Both take a regular file, and keep its position. The first packs have no seal, nor has what tar packs anew. */
bool is_sealed(int descriptor);
bool check_seal(int descriptor, struct failure *failure);
