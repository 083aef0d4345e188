/* The build ID of an ELF file of this machine.  */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* In hexadecimal. The kernel records 20 bytes at most. */
struct build_id {
    char text[2 * 20 + 1];
};

void build_id_from_bytes(struct build_id *id, const unsigned char *bytes, size_t size);
/* Returns their number. */
size_t build_id_to_bytes(const struct build_id *id, unsigned char bytes[static 20]);

/* Of the running kernel. The text is empty if it has none. */
struct build_id kernel_build_id(void);

/* Returns false if it is no ELF file. The text is empty if it has no ID. */
bool read_build_id(int descriptor, struct build_id *id);
