/*
 * Makes stock hotspot show charges as off-CPU time.
 *
 * hotspot charges the gap from a switch-out to a switch-in to the stack of the thread's latest sched_switch sample. A
 * lane follows one thread as hotspot sees it. Its charges are debts, which it pays in gaps of their own whenever the
 * thread is not in a real wait. Before each switch-in, ours or real, it makes sure that the latest stack is right.
 */
#ifndef OFFCPU_HOTSPOT_HOTSPOTTHREADS_H
#define OFFCPU_HOTSPOT_HOTSPOTTHREADS_H

#include "base/table.h"
#include "hotspot/outputqueue.h"

struct timeline_options {
    const struct offcpu_host *host;
    uint64_t fold_ns;
    bool adds_waits;
    bool has_switch_records;
};

struct hotspot_threads {
    struct timeline_options options;
    struct output_queue *queue;
    struct table threads;
    struct table cpus;
    uint64_t now;
    uint64_t unplaced_ns;
};

void hotspot_threads_init(struct hotspot_threads *threads, const struct timeline_options *options,
                          struct output_queue *queue);
void hotspot_threads_deinit(struct hotspot_threads *threads);

/* Sends what the item calls for, and may add later items to the agenda. */
void hotspot_threads_handle(struct hotspot_threads *threads, const struct item *item);
/* Returns the debts that could not be paid. */
uint64_t hotspot_threads_finish(struct hotspot_threads *threads);

#endif
