/* The threads' waits by culprit. */
#pragma once

#include "aggregate/pools.h"

/* A culprit, and where it was */
struct blamed {
    struct culprit_key who;
    const char *functions; /* outermost first, joined by ';'; or NULL */
    const char *caller;    /* the program's innermost among those */
};

struct blame_line {
    const struct pool *pool;
    enum activity activity; /* ACTIVITY_RECLAIM for all time that went to memory */
    struct blamed by;
    enum offcpu_method method;
    uint64_t total_ns;
    uint64_t error_ns;
};

/* A zeroed one is empty. Both lists have the costliest first. */
struct blame_lists {
    struct array lines; /* for each culprit and stack */
    struct array
        groups; /* for each pool of culprits and caller. Ids that differ are 0, and the stack is the costliest. */
    struct texts texts;
};

/* These return false when out of memory. `pattern` is that of the span's thread, or NULL while that is unknown. */
bool blame_add(struct table *totals, const struct span *span, const char *pattern, const struct span_request *request);
bool blame_lists_fill(struct blame_lists *lists, const struct table *totals, const struct pools *pools);
void blame_lists_deinit(struct blame_lists *lists);

/* It is zeroed if the span has no culprit. */
struct blamed blamed_for(const struct span *span);

static inline bool blamed_is_known(const struct blamed *by)
{
    return culprit_is_known(&by->who);
}
