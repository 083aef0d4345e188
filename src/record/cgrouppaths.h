/* Remembers the paths of cgroups. Only a living member can tell one, so it is kept for as long as it is asked for. */
#pragma once

#include "base/table.h"

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one is empty. */
struct cgroup_paths {
    struct table by_id;
};

void cgroup_paths_deinit(struct cgroup_paths *paths);

/* NULL if it is unknown. `is_first` may be NULL, and says whether this is its first answer since the latest sweep. */
const char *cgroup_paths_find(struct cgroup_paths *paths, uint64_t id, int32_t tid, bool *is_first);
/* Forgets those that were not asked for since the previous sweep. */
void cgroup_paths_sweep(struct cgroup_paths *paths);
