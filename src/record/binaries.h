/*
 * Holds the targets' binaries open from while they run until the end. By then a container may be gone, and a package
 * upgraded. Nothing is copied before that, so as not to disturb the recording.
 */
#pragma once

#include "record/buildid.h"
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

/* Looks at the targets and their children now and then, on a thread of its own. A failure is a warning. */
void binaries_watch(struct binaries *binaries, const struct targets *targets);
/* Only then may the files be read. */
void binaries_stop(struct binaries *binaries);
void binaries_deinit(struct binaries *binaries);
