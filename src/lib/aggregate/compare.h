/* Compares the lines of two sides, before and after, per second and per interval. */
#pragma once

#include "aggregate/change.h"

/* As offcpu_compare(). Unlike the next two, it reads only a summary's statement and kinds. */
struct offcpu_difference *compare_runs(const struct runs sides[2], size_t *count);

/* The cost of recording can double a short softirq, and so would pass for a change. `name` is as for summary_bias(). */
bool are_equally_inflated(const struct runs sides[2], enum offcpu_kind kind, const char *name);
void doubt_unequal_biases(const struct runs sides[2], struct offcpu_difference *difference);
