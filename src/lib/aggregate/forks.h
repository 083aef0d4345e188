/*
 * Finds the processes that share a name with their parent, but not its work: a child that saves a snapshot, or that
 * serves one connection. Unlike a worker, such a one lives for only a part of its parent's time, or never waits for
 * work.
 */
#pragma once

#include "aggregate/threadtimes.h"

/* A zeroed one is empty. */
struct forks {
    struct table pids;
    bool are_found;
};

/* `thread_times` has to be complete. Only the first call counts. Returns false when out of memory. */
bool forks_find(struct forks *forks, const struct table *thread_times);
bool forks_include(const struct forks *forks, const struct thread *thread);
