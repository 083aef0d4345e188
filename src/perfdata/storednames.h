/* Where a recording has its names, which are only bytes here: in a feature, or at the end of a pipe's records. */
#pragma once

#include "perfdata/perffile.h"

#include <stdio.h>

/* Appends them. Returns false if the file has none. */
bool load_stored_names(const struct perf_file *file, struct array *bytes);
void write_names_into_pipe(const struct array *bytes, FILE *out);
