/* Compares two summaries, per second and per interval, as offcpu_compare() describes. */
#ifndef OFFCPU_AGGREGATE_COMPARE_H
#define OFFCPU_AGGREGATE_COMPARE_H

#include "offcpuledger.h"

struct offcpu_difference *compare_summaries(const struct offcpu_statement *before, const struct offcpu_statement *after,
                                            size_t *count);

#endif
