/* Delays the host's records, folds counts and charges, and sends all of them in time order. */
#pragma once

#include "hotspot/folds.h"
#include "hotspot/hotspotthreads.h"

struct timeline {
    struct output_queue queue;
    struct folds folds;
    struct hotspot_threads threads;
    uint64_t last_kept_time;
};

void timeline_init(struct timeline *timeline, const struct timeline_options *options);
void timeline_deinit(struct timeline *timeline);

/* For the flags, see struct item. */
struct wait_label {
    struct label label;
    bool names_waits;
    bool is_hidden;
};

/* `wait_label` is NULL unless the record gives the stack of the thread's next wait. */
void timeline_keep(struct timeline *timeline, const struct offcpu_record *record, uint64_t ordinal,
                   const struct wait_label *wait_label);
void timeline_count(struct timeline *timeline, const struct offcpu_sample *sample, uint64_t ordinal);
void timeline_charge(struct timeline *timeline, const struct span *span);
void timeline_mark_spike(struct timeline *timeline, const struct span *span);
/* For a span that feeds FEEDS_SLOW_REQUESTS */
void timeline_mark_slow_request(struct timeline *timeline, const struct span *span);
/* The rest of that thread's real wait is in the run queue. */
void timeline_wake(struct timeline *timeline, const struct offcpu_place *place);

void timeline_send_before(struct timeline *timeline, uint64_t time);
/* Sends the rest. Returns the off-CPU time for which there was no room. */
uint64_t timeline_finish(struct timeline *timeline);
