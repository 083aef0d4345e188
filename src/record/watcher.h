/*
 * While perf records, opens the targets' binaries and JIT maps, which are needed once it has finished. By then a
 * container may be gone, and a package upgraded.
 */
#pragma once

#include "record/targets.h"
#include "symbols/processes.h"

#include <pthread.h>

/* A zeroed one is stopped. */
struct watcher {
    struct processes *processes; /* its own until it is stopped */
    bool is_whole_machine;
    struct array pids;
    pthread_t thread;
    bool is_watching;
    int stop;
};

/* Looks at the targets and their children now and then, on a thread of its own. A failure is a warning. */
void watcher_start(struct watcher *watcher, struct processes *processes, const struct targets *targets);
void watcher_stop(struct watcher *watcher);
