/* Finds the cgroup whose limit has held a thread up: its own, or one above. Both versions of cgroups are read. */
#pragma once

#include <limits.h>
#include <stdbool.h>

enum resource {
    RESOURCE_CPU,
    RESOURCE_MEMORY,
    RESOURCE_COUNT,
};

struct limit {
    char cgroup[PATH_MAX];
    char name[48]; /* such as "memory.max of 64 MiB" */
};

/* Returns false if no limit has been hit, or the thread has ended. */
bool limit_find(struct limit *limit, enum resource resource, int tid);
