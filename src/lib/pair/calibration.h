/*
 * Measures what a sample costs.
 *
 * perf takes an entry's timestamp and then writes the sample, inside the interval. Twins fire back to back, so the gap
 * between them is that cost. The last gap counts: earlier ones find the caches cold, which the last entry does not.
 */
#ifndef OFFCPU_PAIR_CALIBRATION_H
#define OFFCPU_PAIR_CALIBRATION_H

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

#endif
