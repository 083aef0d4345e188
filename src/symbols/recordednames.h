/* The names that a recording holds for its own addresses. docs/format.md describes how they are stored. */
#pragma once

#include "os/errors.h"

#include <stdint.h>

struct recorded_names;
struct recorded_binary;

/* Returns NULL if the recording has none, and then sets the failure if they are damaged. */
struct recorded_names *recorded_names_read(int descriptor, struct failure *failure);
void recorded_names_free(struct recorded_names *names);

/*
 * The binary of a PERF_RECORD_MMAP2, or NULL. That goes by the record's own build ID, or without one by the
 * generation of its inode, where the recorder has put a number for the file's content.
 */
const struct recorded_binary *recorded_binary_of(const struct recorded_names *names, const unsigned char *build_id,
                                                 size_t id_size, uint64_t generation);
/* Whether the file is that binary: by its build ID, or else by its size and checksum. */
bool recorded_binary_is(const struct recorded_binary *binary, int descriptor);

struct recorded_function {
    uint64_t offset; /* in the binary's file */
    uint64_t size;
    const char *name; /* mangled, and of any bytes */
};

/* NULL if it has no name. */
const struct recorded_function *recorded_function_at(const struct recorded_binary *binary, uint64_t offset);
/*
 * Of generated code, by the address that a frame is looked up at: a caller's is 1 before its return address. NULL if
 * the recorder has found no name, and empty if the address had several.
 */
const char *recorded_generated_name(const struct recorded_names *names, int32_t pid, uint64_t address);

/* In the form of /proc/kallsyms, and not terminated. A recording of the collector has them elsewhere. */
const char *recorded_kernel_symbols(const struct recorded_names *names, size_t *size);
