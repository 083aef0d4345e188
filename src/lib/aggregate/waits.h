/* The scheduler's waits by reason, pool and stack. */
#pragma once

#include "aggregate/pools.h"

enum blocking {
    BLOCKING_UNKNOWN,
    BLOCKING_IDLE,
    BLOCKING_BLOCKED,
};

struct listed_wait {
    struct offcpu_wait shown;
    enum activity activity;
    enum sleep_call call;
    enum blocking blocking;
    bool is_for_mutex;
    const char *caller; /* the program's innermost function, or NULL */
};

/* These return false when out of memory. `pattern` is that of the span's thread. */
bool waits_add(struct table *totals, const struct span *span, const char *pattern, const struct span_request *request);
/* Appends each as a struct listed_wait, the costliest first and idle ones last. Without any stacks, the pools give one
 * for each reason. */
bool waits_list(const struct table *totals, const struct pools *pools, const struct coverage *coverage,
                struct array *list);
