#include "record/limits.h"

#include "record/cgroups.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The count of hits can be from long ago. But reclaim frees little at a time, so a limit that bites stays near. */
#define FULL_SHARE 0.5
#define BYTES_PER_MIB 1048576.0

/* The first line's number, or with a key that of the line "KEY NUMBER". 0 if there is none, as for "max". */
static double read_number(const char *folder, const char *name, const char *key)
{
    char line[2 * PATH_MAX + NAME_MAX];
    snprintf(line, sizeof(line), "%s/%s", folder, name);
    FILE *file = fopen(line, "re");
    if (!file)
        return 0;
    bool is_found = false;
    while (!is_found && fgets(line, sizeof(line), file))
        is_found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    return is_found ? strtod(line + strlen(key), NULL) : 0;
}

static bool has_hit_quota(const char *folder, struct limit *limit)
{
    snprintf(limit->name, sizeof(limit->name), "CPU quota");
    return (read_number(folder, "cpu.max", "") > 0 || read_number(folder, "cpu.cfs_quota_us", "") > 0) &&
           read_number(folder, "cpu.stat", "nr_throttled ") > 0;
}

static bool has_hit_memory_limit(const char *folder, struct limit *limit)
{
    static const struct {
        const char *limit;
        const char *usage;
        const char *hits;
        const char *key_of_hits;
    } files[] = {{"memory.high", "memory.current", "memory.events.local", "high "},
                 {"memory.max", "memory.current", "memory.events.local", "max "},
                 {"memory.limit_in_bytes", "memory.usage_in_bytes", "memory.failcnt", ""},
                 {"memory.limit_in_bytes", "memory.usage_in_bytes", "memory.memsw.failcnt", ""}};
    for (size_t i = 0; i < sizeof(files) / sizeof(*files); i++) {
        double bytes = read_number(folder, files[i].limit, "");
        if (bytes > 0 && read_number(folder, files[i].usage, "") >= FULL_SHARE * bytes &&
            read_number(folder, files[i].hits, files[i].key_of_hits) > 0) {
            snprintf(limit->name, sizeof(limit->name), "%s of %.0f MiB", files[i].limit, bytes / BYTES_PER_MIB);
            return true;
        }
    }
    return false;
}

bool limit_find(struct limit *limit, enum resource resource, int tid)
{
    char mount[PATH_MAX];
    if (!cgroup_of_controller(tid, resource == RESOURCE_CPU ? "cpu" : "memory", mount, limit->cgroup))
        return false;
    for (;;) {
        char folder[2 * PATH_MAX];
        snprintf(folder, sizeof(folder), "%s%s", mount, limit->cgroup);
        if ((resource == RESOURCE_CPU ? has_hit_quota : has_hit_memory_limit)(folder, limit))
            return true;
        char *last = strrchr(limit->cgroup, '/');
        if (!last || !limit->cgroup[1])
            return false;
        last[last == limit->cgroup] = '\0';
    }
}
