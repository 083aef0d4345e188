/* Turns what perf has written into the recording that the user gets: with names, and without stack dumps. */
#pragma once

#include "record/backend.h"

/* Replaces a file, or the files of a folder. Prints the error and returns false on failure, and then changes none. */
bool strip_perf_file(struct session *session, const char *path, bool has_kernel_symbols);
/* The same from a file in pipe mode into the stream that the user has named. */
bool strip_into_stream(struct session *session, int descriptor, bool has_kernel_symbols);
