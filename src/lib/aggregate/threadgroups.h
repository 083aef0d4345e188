/* The wall time of a summary's threads, one by one or added up by process or cgroup. */
#pragma once

#include "aggregate/summary.h"

enum thread_grouping {
    GROUP_THREADS,
    GROUP_PROCESSES,
    GROUP_CGROUPS,
    GROUPING_COUNT,
};

/* What orders the groups: one of the parts of their wall time, or this. */
#define BY_ACTIVE_TIME PART_COUNT

struct thread_group {
    const char *name; /* or NULL */
    int32_t id;       /* 0 for a cgroup */
    size_t thread_count;
    struct wall_split sum;
    uint64_t rank_ns;
};

struct thread_groups {
    enum thread_grouping grouping;
    enum activity order;
    struct array items; /* the largest first */
};

/* Fills the items of groups that have the other two. Returns false when out of memory. */
bool thread_groups_fill(struct thread_groups *groups, const struct summary *summary);
