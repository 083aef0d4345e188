#include "record/cgroups.h"

#include "os/errors.h"

#include <fts.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* That of the unified hierarchy without a controller, else that of the controller's own. */
static bool find_mount(const char *controller, char folder[static PATH_MAX])
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    const struct mntent *mount = NULL;
    while (mounts && (mount = getmntent(mounts)) &&
           (strcmp(mount->mnt_type, controller ? "cgroup" : "cgroup2") != 0 ||
            (controller && !hasmntopt(mount, controller))))
        continue;
    if (mount)
        snprintf(folder, PATH_MAX, "%s", mount->mnt_dir);
    if (mounts)
        endmntent(mounts);
    return mount;
}

uint64_t cgroup_id_of(const char *folder)
{
    struct statfs system;
    struct stat status;
    return statfs(folder, &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC && stat(folder, &status) == 0 &&
                   S_ISDIR(status.st_mode)
               ? status.st_ino
               : 0;
}

static uint64_t id_below(const char *mount, const char *path, char folder[static PATH_MAX])
{
    return snprintf(folder, PATH_MAX, "%s/%s", mount, path + (*path == '/')) < PATH_MAX ? cgroup_id_of(folder) : 0;
}

static size_t count_named(char *mount, const char *name, char folder[static PATH_MAX])
{
    size_t count = 0;
    FTS *tree = fts_open((char *[]){mount, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
    for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D && entry->fts_level > 0 && strcmp(entry->fts_name, name) == 0 && !count++)
            snprintf(folder, PATH_MAX, "%s", entry->fts_path);
    }
    if (tree)
        fts_close(tree);
    return count;
}

uint64_t cgroup_find(const char *name, char path[static PATH_MAX], char folder[static PATH_MAX])
{
    char mount[PATH_MAX];
    if (!find_mount(NULL, mount))
        return print_failure(name, "No cgroup2 file system is mounted. Name the processes with -p.");
    uint64_t id = *name == '/' && realpath(name, folder) ? cgroup_id_of(folder) : 0;
    id = id || !*name ? id : id_below(mount, name, folder);
    size_t count = id ? 1 : count_named(mount, name, folder);
    if (count > 1)
        return print_failure(name, "%zu cgroups have this name. Give the whole path, such as %s.", count, folder);
    if (!count)
        return print_failure(name, "No such cgroup below %s. /proc/PID/cgroup names that of a process.", mount);
    snprintf(path, PATH_MAX, "%s", folder + (strncmp(folder, mount, strlen(mount)) == 0 ? strlen(mount) : 0));
    return cgroup_id_of(folder);
}

static bool lists_controller(char *list, const char *controller)
{
    for (const char *each; (each = strsep(&list, ","));) {
        if (strcmp(each, controller ? controller : "") == 0)
            return true;
    }
    return false;
}

/* The lines are "NUMBER:CONTROLLERS:PATH". The unified hierarchy lists none. */
static bool find_path(int tid, const char *controller, char path[static PATH_MAX])
{
    char line[PATH_MAX];
    snprintf(line, sizeof(line), "/proc/%d/cgroup", tid);
    FILE *list = fopen(line, "re");
    bool is_found = false;
    while (list && !is_found && fgets(line, sizeof(line), list)) {
        char *rest = line;
        strsep(&rest, ":");
        is_found = lists_controller(strsep(&rest, ":"), controller) && rest;
        if (is_found)
            snprintf(path, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    if (list)
        fclose(list);
    return is_found;
}

bool cgroup_path_of(int tid, uint64_t id, char path[static PATH_MAX])
{
    char mount[PATH_MAX];
    char folder[PATH_MAX];
    return find_path(tid, NULL, path) && find_mount(NULL, mount) && id_below(mount, path, folder) == id;
}

bool cgroup_of_controller(int tid, const char *controller, char mount[static PATH_MAX], char path[static PATH_MAX])
{
    if (find_path(tid, controller, path))
        return find_mount(controller, mount);
    return find_path(tid, NULL, path) && find_mount(NULL, mount);
}
