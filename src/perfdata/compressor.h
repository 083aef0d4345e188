/* Packs records into perf's compressed ones. All are one zstd stream, so a stack is compressed against earlier ones. */
#pragma once

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <zstd.h>

/* No compressed record holds more. */
#define MAX_CHUNK_SIZE 57344
#define COMPRESSION_LEVEL 1
/* What a reader needs for one of them */
#define DECOMPRESSION_ROOM (2 * MAX_CHUNK_SIZE)

/* A zeroed one can be deinitialized. */
struct compressor {
    FILE *out;
    ZSTD_CCtx *context;
    bool has_failed; /* for want of memory */
    size_t chunk_size;
    alignas(uint64_t) unsigned char chunk[MAX_CHUNK_SIZE];
};

/* Returns false when out of memory. */
bool compressor_init(struct compressor *compressor, FILE *out, bool has_checksums);
void compressor_deinit(struct compressor *compressor);

/* Returns room for at most MAX_CHUNK_SIZE bytes. */
void *compressor_add(struct compressor *compressor, size_t size);
/* Readers take a last record of the largest size to mean that perf has kept back what came after it. */
void compressor_write_full_record(struct compressor *compressor);
/* Writes what has been added, with ZSTD_e_flush or ZSTD_e_end. */
void compressor_write(struct compressor *compressor, ZSTD_EndDirective directive);
