/* Small jobs on files that several layers have. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

static inline bool is_same_inode(const struct stat *first, const struct stat *second)
{
    return first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

/* Follows links. False if either is missing. */
bool paths_lead_to_one_file(const char *first, const char *second);

/* Returns false unless the file has all of these bytes. */
bool read_at(int descriptor, void *bytes, size_t size, uint64_t offset);
/* The same into an array of bytes, which the caller frees either way. It checks the size before it allocates. */
bool load_at(int descriptor, struct array *bytes, uint64_t size, uint64_t offset);

/* Returns the descriptor of a file in memory with these bytes, or -1. */
int file_of_bytes(const void *bytes, size_t size);

/* $TMPDIR, or else /tmp */
const char *temporary_folder(void);
/* A file there without a name. Returns -1 and sets errno on failure. */
int open_temporary(void);
