#include "record/binaries.h"

#include "os/errors.h"
#include "record/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_MS 1000000
/* A command loads most of its binaries at the start, so the pause begins short and grows. */
#define LONGEST_PAUSE_MS 500
/* With many processes it grows further, until the watch takes a hundredth of the time. */
#define PAUSE_PER_LOOK 100

#define DELETED " (deleted)"

bool parse_mapping(char *line, struct mapping *mapping)
{
    *mapping = (struct mapping){.start = strtoul(line, &line, 16)};
    mapping->end = strtoul(line + (*line == '-'), &line, 16);
    if (strlen(line) <= sizeof(mapping->permissions))
        return false;
    memcpy(mapping->permissions, line + 1, sizeof(mapping->permissions) - 1);
    mapping->offset = strtoul(line + sizeof(mapping->permissions), &line, 16);
    mapping->device[0] = strtoul(line, &line, 16);
    mapping->device[1] = strtoul(line + (*line == ':'), &line, 16);
    mapping->inode = strtoul(line, &line, 10);
    char *path = line + strspn(line, " ");
    size_t length = strcspn(path, "\n");
    path[length] = '\0';
    if (length > strlen(DELETED) && strcmp(path + length - strlen(DELETED), DELETED) == 0)
        path[length - strlen(DELETED)] = '\0';
    mapping->path = path;
    return true;
}

/* Opening a device could have an effect. */
static int open_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
}

static int open_mapped(int pid, const struct mapping *mapping)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof(path), "/proc/%d/map_files/%lx-%lx", pid, mapping->start, mapping->end);
    int descriptor = open_file(path);
    /* That needs more rights than recording does. */
    if (descriptor < 0 && errno == EPERM) {
        snprintf(path, sizeof(path), "/proc/%d/root%s", pid, mapping->path);
        descriptor = open_file(path);
    }
    return descriptor;
}

const struct binary *binaries_find(const struct binaries *binaries, const struct mapping *mapping)
{
    ARRAY_FOR_EACH (const struct binary, known, &binaries->files) {
        if ((mapping->inode ? known->inode == mapping->inode : strcmp(known->id.text, mapping->id.text) == 0) &&
            strcmp(known->path, mapping->path) == 0)
            return known;
    }
    return NULL;
}

/* The process may have ended, or have mapped something else there by now. */
static int open_build(int pid, const struct mapping *mapping)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        int descriptor = attempt ? open_file(mapping->path) : open_mapped(pid, mapping);
        struct build_id id;
        if (descriptor >= 0 && read_build_id(descriptor, &id) && strcmp(id.text, mapping->id.text) == 0)
            return descriptor;
        if (descriptor >= 0)
            close(descriptor);
    }
    return -1;
}

const struct binary *binaries_hold(struct binaries *binaries, int pid, const struct mapping *mapping)
{
    if (mapping->permissions[2] != 'x' || *mapping->path != '/' || (!mapping->inode && !*mapping->id.text))
        return NULL;
    const struct binary *known = binaries_find(binaries, mapping);
    if (known)
        return known;
    /* If the process has just ended, another may have the same file. */
    int descriptor = mapping->inode ? open_mapped(pid, mapping) : open_build(pid, mapping);
    if (descriptor < 0)
        return NULL;
    struct stat status = {0};
    fstat(descriptor, &status);
    char *path = strdup(mapping->path);
    struct binary *binary = path ? array_append(&binaries->files, sizeof(*binary)) : NULL;
    bool is_elf = binary && read_build_id(descriptor, &binary->id);
    if (!is_elf)
        close(descriptor);
    if (binary)
        *binary = (struct binary){path, mapping->inode ? mapping->inode : status.st_ino, is_elf ? descriptor : -1,
                                  binary->id};
    else
        free(path);
    return binary;
}

/* As the command is until its exec. */
static bool is_our_program(int pid)
{
    char path[64];
    struct stat ours;
    struct stat other;
    snprintf(path, sizeof(path), "/proc/%d/exe", pid);
    return stat(path, &other) == 0 && stat("/proc/self/exe", &ours) == 0 && ours.st_dev == other.st_dev &&
           ours.st_ino == other.st_ino;
}

static void look_at(struct binaries *binaries, int pid)
{
    char line[PATH_MAX + 128];
    snprintf(line, sizeof(line), "/proc/%d/maps", pid);
    FILE *maps = is_our_program(pid) ? NULL : fopen(line, "re");
    if (!maps)
        return;
    while (fgets(line, sizeof(line), maps)) {
        struct mapping mapping;
        if (parse_mapping(line, &mapping))
            binaries_hold(binaries, pid, &mapping);
    }
    fclose(maps);
}

static void look(struct binaries *binaries)
{
    if (binaries->is_whole_machine) {
        binaries->pids.count = 0;
        list_numbered_entries("/proc", &binaries->pids);
    } else {
        drop_ended(&binaries->pids);
        add_descendants(&binaries->pids);
    }
    ARRAY_FOR_EACH (const int, pid, &binaries->pids)
        look_at(binaries, *pid);
}

static uint64_t own_cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000 * NS_PER_MS + (uint64_t)time.tv_nsec;
}

static void *watch(void *context)
{
    struct binaries *binaries = context;
    for (int pause_ms = 1;;) {
        uint64_t start = own_cpu_ns();
        look(binaries);
        int fair_pause_ms = (int)((own_cpu_ns() - start) * PAUSE_PER_LOOK / NS_PER_MS);
        if (poll(&(struct pollfd){binaries->stop, POLLIN, 0}, 1, pause_ms) > 0)
            break;
        if (2 * pause_ms < LONGEST_PAUSE_MS)
            pause_ms *= 2;
        else
            pause_ms = fair_pause_ms > LONGEST_PAUSE_MS ? fair_pause_ms : LONGEST_PAUSE_MS;
    }
    look(binaries);
    return NULL;
}

void binaries_watch(struct binaries *binaries, const struct targets *targets)
{
    binaries->is_whole_machine = targets->cpus.count;
    ARRAY_FOR_EACH (const int, id, targets->pids.count ? &targets->pids : &targets->tids)
        add_number(&binaries->pids, *id);
    binaries->stop = eventfd(0, EFD_CLOEXEC);
    int error = binaries->stop < 0 ? errno : pthread_create(&binaries->watcher, NULL, watch, binaries);
    binaries->is_watching = !error;
    if (error)
        print_failure("record", "Warning: the binaries will not be saved: %s", strerror(error));
    if (error && binaries->stop >= 0)
        close(binaries->stop);
}

void binaries_stop(struct binaries *binaries)
{
    if (!binaries->is_watching)
        return;
    eventfd_write(binaries->stop, 1);
    pthread_join(binaries->watcher, NULL);
    close(binaries->stop);
    binaries->is_watching = false;
}

void binaries_deinit(struct binaries *binaries)
{
    binaries_stop(binaries);
    ARRAY_FOR_EACH (struct binary, binary, &binaries->files) {
        if (binary->descriptor >= 0)
            close(binary->descriptor);
        free(binary->path);
    }
    array_deinit(&binaries->files);
    array_deinit(&binaries->pids);
}
