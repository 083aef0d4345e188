/*
 * Estimates softirq time from the clock samples whose kernel stack is inside a softirq, but outside perf's own code.
 *
 * A thread's clock starts anew, so a short-lived thread gets too few samples, or none. Its run time is split over its
 * own samples instead, or goes to the next sample of a young sibling.
 */
#pragma once

#include "base/statistics.h"
#include "pair/pairer.h"
#include "scale/estimate.h"

struct clock {
    struct estimate estimate; /* of the softirqs that were not measured */
    const struct event_info *info;
    bool has_measured; /* there are full events too */
    const struct pairer *full_pairer;
    const struct rows *rows;

    uint64_t sample_count;
    uint64_t named_count;
    uint64_t unnamed_count;
    double cost;
    struct tally measured[VECTOR_SLOTS]; /* the costs of the samples inside measured softirqs */
    uint64_t unmeasured_counts[VECTOR_SLOTS];
    struct array unsampled; /* of threads that have ended and wait for a sibling's sample */
    double represented_ns;  /* of those that got one */

    double calibration_ns;
    double calibration_cycles;
    struct array ns_per_cycle;

    /* Results */
    double ns_per_cost;
    double sampled_share; /* of the time that the threads ran */
};

void clock_init(struct clock *clock, const struct catalog *catalog, const struct pairer *full_pairer,
                const struct rows *rows);

int clock_event(struct clock *clock, const struct event *event, struct sampled_thread *thread);
int clock_finish(struct clock *clock, struct sampled_threads *threads);

double clock_sampled_ns(const struct clock *clock);
/* The 95% bound on the time of that many samples. */
double clock_bound_ns(const struct clock *clock, double sample_count);
