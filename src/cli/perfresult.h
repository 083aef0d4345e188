/* The last line of `record` with perf, for which the file has to be read. */
#pragma once

#include <stdint.h>

void print_perf_result(const char *path, int descriptor, uint64_t machine_ns);
