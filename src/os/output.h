/* Writes files so that nothing is lost: a file gets its name only when it is whole and on disk. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* A device, a pipe or a name such as /dev/stdout. These are written directly. */
bool output_is_stream(const char *path);
/* The same, or "-". */
bool output_is_stdout_or_stream(const char *path);

/* Returns why `path` must not be written, or NULL. `input` may be NULL, "-" for standard input, or a folder. */
const char *output_fault(const char *path, const char *input);
/* The same for a recording and its FILE.kallsyms. */
const char *output_fault_for_recording(const char *path, const char *recording);

/* A zeroed one can be discarded. */
struct output {
    FILE *file;
    char *path;  /* behind any symbolic link */
    char *draft; /* NULL for a stream */
};

/*
 * These return false and set errno on failure, and then leave nothing behind. `mode` is for a new file; one that is
 * replaced passes on its own.
 */
bool output_open(struct output *output, const char *path, mode_t mode);
bool output_commit(struct output *output);
/* Both steps, with what the descriptor has from its position on. */
bool output_copy(int source, const char *path, mode_t mode);
/* For a draft that another program has written. It may be a folder, but never replaces one. */
bool output_rename(const char *draft, const char *path);
/* The same, but it fails with EEXIST if the name is taken. */
bool output_rename_to_new(const char *draft, const char *path);

void output_discard(struct output *output);
