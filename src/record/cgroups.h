/* The unified hierarchy of cgroups. A cgroup's id is the inode of its folder, and its path starts below the mount. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Takes a folder, a path, or a last part that only one cgroup has, such as nginx.service. Prints the error and returns
 * 0 on failure.
 */
uint64_t cgroup_find(const char *name, char path[static PATH_MAX], char folder[static PATH_MAX]);
/* 0 if there is none */
uint64_t cgroup_id_of(const char *folder);

/* Returns false unless the thread is in that cgroup now. */
bool cgroup_path_of(int tid, uint64_t id, char path[static PATH_MAX]);
/* The thread's cgroup for a controller such as "cpu", which can have a hierarchy of its own. */
bool cgroup_of_controller(int tid, const char *controller, char mount[static PATH_MAX], char path[static PATH_MAX]);
