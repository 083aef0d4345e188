/* What the estimates remember of each thread. */
#pragma once

#include "decode/event.h"

/* A sample stands for time before it. That time begins at the thread's previous sample, unless that is older than this.
 */
#define MAX_LOOKBACK_NS 100000000

struct sampled_thread {
    uint64_t index;
    const struct thread *tracked;

    uint64_t last_measured_exit;
    uint64_t last_pair_time;
    uint64_t last_clock_time;
    uint64_t ran_at_last_clock;
    uint64_t clock_samples;
    double clock_cost;
    double charged_ns;
    double charged_squares;
};

struct sampled_threads {
    const struct threads *tracker;
    struct table by_index;
};

/* Where the time of a sample at `now` begins. `previous` is the time of the last such sample, or 0. */
static inline uint64_t sampled_time_start(const struct sampled_thread *thread, uint64_t previous, uint64_t now)
{
    uint64_t start = previous ? previous : thread->tracked->first_run.time;
    return start && start <= now && now - start <= MAX_LOOKBACK_NS ? start : now;
}
