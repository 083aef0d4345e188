/*
 * Measures what a sample costs.
 *
 * perf takes an entry's timestamp and then writes the sample, inside the interval. Copies of the entry
 * event fire back to back, so the gap between them is that cost. Only the last gap is used, because the earlier
 * samples find the caches cold and the entry that starts the interval does not.
 */
#pragma once

#include "decode/event.h"

#define RECENT_GAPS 7

/* The entry samples of one softirq. A zeroed run is empty. */
struct calibration_run {
    const struct event_info *last;
    uint64_t time;
    uint64_t vector;
    unsigned length;
};

struct sample_cost {
    uint64_t gaps[RECENT_GAPS];
    uint64_t gap_count;
    uint64_t ns; /* their median, since an interrupt can stretch any one */
};

/* Returns the time since the run's previous sample, or 0 if this one starts a run. */
uint64_t calibration_run_extend(struct calibration_run *run, const struct event *event, struct sample_cost *cost);
