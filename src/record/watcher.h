/*
 * Holds the targets' binaries open from while they run until the end. By then a container may be gone, and a package
 * upgraded. Nothing is copied before that, so as not to disturb the recording.
 */
#pragma once

#include "perfdata/buildid.h"
#include "record/targets.h"

#include <pthread.h>

struct binary {
    char *path; /* as the process knows it */
    unsigned long inode;
    int descriptor; /* -1 if it is no ELF file, or cannot be read */
    struct build_id id;
};

/* A zeroed one is empty. */
struct binaries {
    struct array files; /* of struct binary */
    bool is_whole_machine;

    struct array pids;
    pthread_t watcher;
    bool is_watching;
    int stop;
};

/* A file that a process has mapped. The kernel gives either its inode or its build ID. */
struct mapping {
    unsigned long start;
    unsigned long end;
    unsigned long offset;
    unsigned long device[2];
    unsigned long inode;
    char permissions[sizeof("r-xp")];
    struct build_id id;
    const char *path;
};

/* Takes a line of /proc/PID/maps, to which the path then points. */
bool parse_mapping(char *line, struct mapping *mapping);

/* For a back end that sees each mapping. The result is valid until the next call, or NULL. */
const struct binary *binaries_hold(struct binaries *binaries, int pid, const struct mapping *mapping);
const struct binary *binaries_find(const struct binaries *binaries, const struct mapping *mapping);

/* Looks at the targets and their children now and then, on a thread of its own. A failure is a warning. */
void binaries_watch(struct binaries *binaries, const struct targets *targets);
/* Only then may the files be read. */
void binaries_stop(struct binaries *binaries);
void binaries_deinit(struct binaries *binaries);
