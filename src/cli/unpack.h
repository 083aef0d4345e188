/* Reads input that may be packed with xz, gzip or zstd. */
#ifndef CLI_UNPACK_H
#define CLI_UNPACK_H

#include <stdbool.h>
#include <stddef.h>

/* Empty until something fails. */
struct failure {
    char cause[512];
};

/* Returns false. */
__attribute__((format(printf, 2, 3))) bool fail(struct failure *failure, const char *format, ...);

/* Gets a chunk of size 0 at the end. Returns false to stop, with or without a failure. */
typedef bool chunk_consumer(void *context, const char *bytes, size_t size, struct failure *failure);

/* Reads on from the descriptor's position. Returns false after a failure. */
bool unpack(int descriptor, chunk_consumer *consume, void *context, struct failure *failure);

#endif
