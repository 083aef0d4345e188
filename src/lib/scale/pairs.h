/*
 * Scales true pairs: entries and exits that were thinned by one fixed period N.
 *
 * A pair that the full events saw as well is left to them. Each other pair stands for N softirqs, since every softirq
 * that they missed had a chance of 1 in N. So it need not be known when the full events were enabled.
 */
#pragma once

#include "pair/pairer.h"
#include "scale/estimate.h"

struct pairs {
    struct estimate estimate;
    const struct family *family;
    const struct pairer *full_pairer; /* of the full events */
    struct pairer pairer;
    struct table counters;
    size_t paired_counter_count;
    bool is_adaptive; /* from `hotspot-softirq record`, which only counts entries during a flood */
    uint64_t period;
    uint64_t loss_count;
    double sample_cost_ns[VECTOR_SLOTS];
    double only_counted[VECTOR_SLOTS]; /* softirqs that no finer event saw */
    bool out_of_memory;

    const struct event *event; /* while it is being paired */
    struct sampled_thread *thread;

    /* Results */
    uint64_t pair_count;
    uint64_t stall_count;
    double stalled_ns[VECTOR_SLOTS]; /* what the stalls would have added */
};

bool family_has_true_pairs(const struct family *family);

/* The struct must not move afterwards. */
void pairs_init(struct pairs *pairs, const struct family *family, const struct pairer *full_pairer);
void pairs_deinit(struct pairs *pairs);

int pairs_event(struct pairs *pairs, const struct event *event, struct sampled_thread *thread);
/* `short_threads` began or ended while the softirqs were thinned. */
int pairs_finish(struct pairs *pairs, struct sampled_threads *threads, uint64_t short_threads, uint64_t measured_count);

/* Whether perf must have enabled both counters between two softirqs. */
bool pairs_start_in_step(const struct pairs *pairs);
