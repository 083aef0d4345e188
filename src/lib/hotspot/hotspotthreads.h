/*
 * Makes stock hotspot show spans as off-CPU time.
 *
 * hotspot gives the gap from a switch-out to a switch-in to the stack of the thread's latest sched_switch sample. So
 * each thread is followed here as hotspot sees it. Its spans become pending time, which is sent as made-up gaps while
 * the thread is not in a real wait. Before each switch-in, made up or real, the right stack is sent if it is not the
 * latest. A wake-up splits a real wait in two, with a switch-in and a switch-out at the same time.
 */
#pragma once

#include "base/table.h"
#include "hotspot/outputqueue.h"
#include "hotspot/padding.h"

struct timeline_options {
    const struct offcpu_host *host;
    const struct offcpu_host_extension *extension; /* or NULL */
    uint64_t fold_ns;
    bool adds_waits;
    bool has_switch_records;
    bool has_wait_stand_ins;
    bool shows_blame;
};

struct hotspot_threads {
    struct timeline_options options;
    struct output_queue *queue;
    struct table threads;
    struct table cpus;
    struct padding padding;
    uint64_t now;
    uint64_t waited_ns; /* in the scheduler's waits */
    uint64_t waited_without_stack_ns;
    uint64_t unplaced_ns;
};

void hotspot_threads_deinit(struct hotspot_threads *threads);

/* Sends what the item calls for, and may add later items to the queue. */
void hotspot_threads_handle(struct hotspot_threads *threads, const struct item *item);
/* Pads the columns, and returns the pending time that found no room. */
uint64_t hotspot_threads_finish(struct hotspot_threads *threads);
