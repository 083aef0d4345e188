/* The files that this run has saved, of which the latest are kept. A forked child shares the list. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

struct saved_files;

/* Prints the error and returns NULL if no file could be saved beside `output`, which must last. */
struct saved_files *saved_files_new(const char *output, size_t kept_count);
void saved_files_free(struct saved_files *files);

/* Chooses the name of the next draft, which is hidden. */
void saved_files_begin(struct saved_files *files);
const char *saved_files_draft(const struct saved_files *files);
/*
 * Gives the draft the first free name from `time` on, and then removes what is too much. The later files of a storm go
 * first, so that it does not push out its own beginning. Returns false and sets errno on failure.
 */
bool saved_files_add(struct saved_files *files, time_t time, bool is_of_storm, char path[PATH_MAX]);
/* Returns false unless the latest draft was added. */
bool saved_files_latest(const struct saved_files *files, char path[PATH_MAX]);
