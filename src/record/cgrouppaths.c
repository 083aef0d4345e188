#include "record/cgrouppaths.h"

#include "record/cgroups.h"

#include <stdlib.h>

/* A thread may have moved or ended, so a few others are tried. */
#define MAX_ATTEMPTS 8

struct known_cgroup {
    uint64_t id;
    char *path;
    /* Since the latest sweep */
    unsigned attempts;
    bool is_told;
};

void cgroup_paths_deinit(struct cgroup_paths *paths)
{
    TABLE_FOR_EACH (struct known_cgroup, cgroup, &paths->by_id)
        free(cgroup->path);
    table_deinit(&paths->by_id);
}

const char *cgroup_paths_find(struct cgroup_paths *paths, uint64_t id, int32_t tid, bool *is_first)
{
    struct known_cgroup *cgroup = tid > 0 ? TABLE_OBTAIN(&paths->by_id, struct known_cgroup, &id) : NULL;
    if (!cgroup)
        return NULL;
    char path[PATH_MAX];
    if (cgroup->attempts < MAX_ATTEMPTS && ++cgroup->attempts && !cgroup->path && cgroup_path_of(tid, id, path))
        cgroup->path = strdup(path);
    if (is_first)
        *is_first = !cgroup->is_told;
    cgroup->is_told = cgroup->path;
    return cgroup->path;
}

void cgroup_paths_sweep(struct cgroup_paths *paths)
{
    TABLE_FOR_EACH_REMOVABLE (struct known_cgroup, cgroup, &paths->by_id) {
        if (cgroup->attempts) {
            *cgroup = (struct known_cgroup){cgroup->id, .path = cgroup->path};
            continue;
        }
        free(cgroup->path);
        table_remove(&paths->by_id, &(uint64_t){cgroup->id});
    }
}
