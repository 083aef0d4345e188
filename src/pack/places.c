#include "pack/places.h"

#include "os/input.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* In /proc/PID/stat, counted from the name's end */
#define START_TIME_FIELD 20

/* Takes a descriptor of O_PATH. Opening a device could have an effect. */
static int reopen_regular(int handle)
{
    struct stat status;
    char path[64];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
    int descriptor =
        handle >= 0 && fstat(handle, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (handle >= 0)
        close(handle);
    return descriptor;
}

int open_below(const char *root, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    if (length >= PATH_MAX)
        return -1;
    if (!*root)
        return reopen_regular(open(path, O_PATH | O_CLOEXEC));
    int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    const struct open_how how = {O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int handle = (int)syscall(SYS_openat2, folder, path, &how, sizeof(how));
    close(folder);
    return reopen_regular(handle);
}

static bool started_by(int32_t pid, time_t moment)
{
    char line[1024];

    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    read_first_line(path, line, sizeof(line));
    const char *field = strrchr(line, ')');
    for (int i = 0; field && i < START_TIME_FIELD; i++)
        field = strchr(field + 1, ' ');
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    /* Each of the four figures is cut to seconds. */
    return field && time(NULL) - uptime.tv_sec + strtol(field, NULL, 10) / sysconf(_SC_CLK_TCK) <= moment + 2;
}

static bool is_same_file(const char *first_path, const char *second_path)
{
    struct stat first;
    struct stat second;
    return !stat(first_path, &first) && !stat(second_path, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool find_process_root(int32_t pid, time_t recording_end, struct process_root *root)
{
    char mounts[32];
    snprintf(mounts, sizeof(mounts), "/proc/%d/ns/mnt", pid);
    snprintf(root->path, sizeof(root->path), "/proc/%d/root", pid);
    bool is_ours = is_same_file(mounts, "/proc/self/ns/mnt") && is_same_file(root->path, "/");
    return !is_ours && access(root->path, F_OK) == 0 && started_by(pid, recording_end);
}

static long innermost_pid(int32_t pid)
{
    char line[512];
    snprintf(line, sizeof(line), "/proc/%d/status", pid);
    FILE *status = fopen(line, "re");
    long innermost = pid;
    while (status && fgets(line, sizeof(line), status)) {
        if (strncmp(line, "NStgid:\t", strlen("NStgid:\t")) == 0)
            innermost = strtol(strrchr(line, '\t'), NULL, 10);
    }
    if (status)
        fclose(status);
    return innermost;
}

int open_jit_map(int32_t pid, time_t recording_end)
{
    struct process_root root;
    int map = find_process_root(pid, recording_end, &root)
                  ? open_below(root.path, "/tmp/perf-%ld.map", innermost_pid(pid))
                  : -1;
    char path[32];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
    /* Anyone can put a link there. */
    return map >= 0 ? map : reopen_regular(open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC));
}
