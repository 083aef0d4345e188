#include "symbols/places.h"

#include "os/files.h"
#include "os/input.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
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
    int descriptor = handle >= 0 && fstat(handle, &status) == 0 && S_ISREG(status.st_mode)
                         ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                         : -1;
    if (handle >= 0)
        close(handle);
    return descriptor;
}

static int handle_below(const char *root, const char *path, int flags)
{
    if (!*root)
        return open(path, O_PATH | O_CLOEXEC | flags);
    int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    const struct open_how how = {O_PATH | O_CLOEXEC | flags, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int handle = (int)syscall(SYS_openat2, folder, path, &how, sizeof(how));
    close(folder);
    return handle;
}

int open_below(const char *root, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    return length < PATH_MAX ? reopen_regular(handle_below(root, path, 0)) : -1;
}

int open_folder_below(const char *root, const char *path)
{
    return handle_below(root, path, O_DIRECTORY);
}

int open_in_folder(int folder, const char *name)
{
    return reopen_regular(openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

int open_mapped_file(const struct mapping *mapping)
{
    char link[96];
    char target[PATH_MAX];
    snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->tid, mapping->start, mapping->end);
    /* The process may have mapped something else there by now. A deleted file's path has an ending. */
    ssize_t length = readlink(link, target, sizeof(target));
    size_t wanted = strlen(mapping->path);
    bool has_path = length >= (ssize_t)wanted && memcmp(target, mapping->path, wanted) == 0 &&
                    (length == (ssize_t)wanted || target[wanted] == ' ');
    struct stat status;
    return has_path || (mapping->inode && !stat(link, &status) && status.st_ino == mapping->inode)
               ? open_below("", "%s", link)
               : -1;
}

/* 0 if it has ended. */
static time_t start_of(int32_t pid)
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
    return field ? time(NULL) - uptime.tv_sec + strtol(field, NULL, 10) / sysconf(_SC_CLK_TCK) : 0;
}

static void read_ids(int32_t pid, struct running_process *process)
{
    char line[512];
    snprintf(line, sizeof(line), "/proc/%d/status", pid);
    FILE *status = fopen(line, "re");
    while (status && fgets(line, sizeof(line), status)) {
        /* The last user is the one who owns new files. */
        if (strncmp(line, "Uid:\t", strlen("Uid:\t")) == 0)
            process->user = (uid_t)strtoul(strrchr(line, '\t'), NULL, 10);
        if (strncmp(line, "NStgid:\t", strlen("NStgid:\t")) == 0)
            process->inner_pid = strtol(strrchr(line, '\t'), NULL, 10);
    }
    if (status)
        fclose(status);
}

bool find_running_process(int32_t pid, time_t recording_end, struct running_process *process)
{
    *process = (struct running_process){.inner_pid = pid};
    snprintf(process->root, sizeof(process->root), "/proc/%d/root", pid);
    if (access(process->root, F_OK) || !(process->start = start_of(pid)) ||
        (recording_end && process->start > recording_end + 2))
        return false;
    char mounts[32];
    snprintf(mounts, sizeof(mounts), "/proc/%d/ns/mnt", pid);
    if (paths_lead_to_one_file(mounts, "/proc/self/ns/mnt") && paths_lead_to_one_file(process->root, "/"))
        *process->root = '\0';
    read_ids(pid, process);
    return true;
}

bool read_memory_of(int32_t pid, void *bytes, size_t size, uint64_t address)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/mem", pid);
    int memory = open(path, O_RDONLY | O_CLOEXEC);
    if (memory < 0)
        return false;
    bool is_read = read_at(memory, bytes, size, address);
    close(memory);
    return is_read;
}
