/* The feature that describes the collector's events as tracepoints. It also has a place for the kernel's symbols. */
#pragma once

#include "base/array.h"

#include <stdio.h>

void write_tracing_data(const struct array *kernel_symbols, size_t event_count, FILE *out);

/* Fills in a size or a table once it is known, and returns to the end. */
void rewrite_at(FILE *out, long position, const void *bytes, size_t size);
