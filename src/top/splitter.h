/*
 * Gives each record to the interval in which it ends. What reaches across a cut goes to the earlier interval too, which
 * takes only its time. If that has ended soon after the cut, the collector delivers it; else a snapshot has it. So for
 * a moment after each cut, two intervals are open.
 */
#pragma once

#include "record/cgrouppaths.h"
#include "record/transcript.h"
#include "symbols/processes.h"
#include "top/livetasks.h"

#define GENERATED_NAMES_SIZE 65536

/* Set the first two, and zero the rest. */
struct splitter {
    struct interval_options options;
    struct processes *processes; /* which have unwound the sample that comes */
    struct numbered_interval current;
    struct numbered_interval next;
    uint64_t cut;
    struct table crossed; /* what the collector has delivered across the cut */
    struct live_tasks tasks;
    struct cgroup_paths cgroups;
    struct offcpu_frame frames[MAX_USER_FRAMES];
    char generated_names[GENERATED_NAMES_SIZE];
};

void splitter_deinit(struct splitter *splitter);
struct transcript splitter_transcript(struct splitter *splitter);

/* Opens the first interval, or the next. A status has to follow. Returns false when out of memory. */
bool splitter_open(struct splitter *splitter, uint64_t start);
/* Hands the oldest interval over to the caller. */
struct live_interval *splitter_close(struct splitter *splitter);
