/*
 * Follows the threads that the collector has announced as targets, and unwinds their stacks. The kernel reports the
 * names and mappings of every process, and only those of these pass. What a process had before it became a target is
 * read from /proc.
 */
#pragma once

#include "record/cgrouppaths.h"
#include "record/futexes.h"
#include "record/rests.h"
#include "record/transcript.h"
#include "symbols/names.h"
#include "symbols/processes.h"

/* Set the first three, and zero the rest. */
struct tasks {
    struct transcript next;
    struct processes *processes;
    struct names *names; /* NULL for the live view, which has no use for the stacks of ticks either */

    struct table threads;
    struct table by_pid;
    struct cgroup_paths cgroups;
    struct futexes futexes;
    struct rests rests;
    bool out_of_memory;
};

void tasks_deinit(struct tasks *tasks);

/* While `next` takes a sample with user frames, processes->unwound says where they lie. */
struct transcript tasks_transcript(struct tasks *tasks);
