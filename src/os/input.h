/* Opens recordings so that they can be read twice. */
#pragma once

#include "os/errors.h"

#include <stddef.h>

#define DEFAULT_RECORDING "perf.data"

/* "-" is standard input. Prints the error and returns -1 on failure. */
int open_recording(const char *path);
bool starts_as_perf_recording(const char *bytes, size_t size);
bool is_perf_recording(int descriptor);

/* Gets a chunk of size 0 at the end. Returns false to stop, with or without a failure. */
typedef bool chunk_consumer(void *context, const char *bytes, size_t size, struct failure *failure);
/* Reads on from the descriptor's position. Returns false after a failure. */
typedef bool chunk_reader(int descriptor, chunk_consumer *consume, void *context, struct failure *failure);
chunk_reader read_chunks;

/*
 * Returns a new descriptor that can be read again, or -1: a regular file itself, the file "data" of a folder, or a
 * temporary copy of what `reader` gives. Input may never end, so a copy that is no perf recording goes on only while
 * `accepts`, which may be NULL, returns true.
 */
int spool(int input, chunk_reader *reader, chunk_consumer *accepts, void *context, struct failure *failure);
/* The same, but always makes the copy. */
int copy_input(int input, chunk_reader *reader, chunk_consumer *accepts, void *context, struct failure *failure);

/* For the small files of /proc and /sys. Leaves the line empty, and errno set, if the file cannot be read. */
void read_first_line(const char *path, char *line, int size);
