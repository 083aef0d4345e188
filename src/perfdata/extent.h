/*
 * When a recording began and ended, in the clock of its records. Both lie in the feature "sample time". perf leaves
 * that empty, or puts the first and the last sample there. `record` puts the time for which the events were on, so
 * that a sleep before the first record and after the last is known. A few records can lie just outside.
 */
#pragma once

#include "os/clock.h"

#include <stdbool.h>

/* Returns false for a file in pipe mode, and if the feature is missing, empty or broken. */
bool read_extent(int descriptor, uint64_t *start_ns, uint64_t *end_ns);
/* A moment in the clock of the records, and since 1970. perf stores one only if it was given a clock with -k. */
bool read_wall_clock(int descriptor, uint64_t *time_ns, uint64_t *wall_time_ns);

/*
 * Also sets its time of day. Returns false if the file has no such feature, if its clock is perf's own, or if it cannot
 * be written. `path` may be a folder.
 */
bool write_extent(const char *path, const struct moment *start, const struct moment *end);
