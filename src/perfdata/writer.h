/*
 * Writes perf.data so that it is whole after each save, whatever happens next. The features lie behind the records, so
 * each save writes over the previous one's. Meanwhile the header says that there are none.
 *
 * Each save also ends a zstd frame with its checksum, so no saved record is without one.
 */
#pragma once

#include "perfdata/features.h"

struct saved_bytes {
    char *bytes;
    size_t size;
};

struct writer {
    struct file_description description; /* the caller keeps it up to date */
    int descriptor;
    int error; /* an errno. From then on, the file stays as it was last saved. */
    struct compressor compressor;
    size_t frame_size; /* before compression */
    bool has_open_round;

    FILE *unsaved;
    struct saved_bytes unsaved_bytes;
    uint64_t data_size;
    struct feature_set feature_bits;
    struct saved_bytes features;
};

/* Set the description first. On failure `error` is set. The writer has to be closed either way. */
bool writer_open(struct writer *writer, const char *path);
/* Saves nothing. Returns false if `error` is set. */
bool writer_close(struct writer *writer);

/* Returns room for a record of at most MAX_CHUNK_SIZE bytes, a multiple of 8, which will be compressed. */
void *writer_add(struct writer *writer, size_t size);
void writer_add_uncompressed(struct writer *writer, const struct perf_event_header *record);
/* No later record is older than those so far. */
void writer_end_round(struct writer *writer);
bool writer_save(struct writer *writer);
