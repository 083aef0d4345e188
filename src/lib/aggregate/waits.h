/* The scheduler's waits by reason, pool and stack. */
#pragma once

#include "aggregate/pools.h"

struct listed_wait {
    struct offcpu_wait shown;
    enum activity activity;
};

/* These return false when out of memory. `pattern` is that of the span's thread. */
bool waits_add(struct table *totals, const struct span *span, const char *pattern, const struct span_request *request);
/* Appends each as a struct listed_wait, the costliest first. Without any stacks, the pools give one for each reason. */
bool waits_list(const struct table *totals, const struct pools *pools, const struct coverage *coverage,
                struct array *list);
