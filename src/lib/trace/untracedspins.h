/*
 * Counts the clock samples that spin for a lock outside any traced wait. The kernel spins for an rwsem before its
 * tracepoint fires, and the first waiter for a queued spinlock never reaches one.
 */
#pragma once

#include "sums/locks.h"

enum untraced_spin {
    SPIN_FOR_RWSEM,
    SPIN_FOR_SPINLOCK,
    UNTRACED_SPIN_COUNT,
};

/* It starts as zeros. */
struct untraced_spins {
    uint64_t named_samples; /* in the kernel, with symbols */
    struct spin_samples {
        uint64_t count;
        double weight;
    } all, untraced[UNTRACED_SPIN_COUNT];
    double traced_weight; /* inside a traced wait */
};

/* `is_traced` says that the sample fell into a traced wait. */
void untraced_spins_sample(struct untraced_spins *spins, const struct event *tick, uint64_t weight, bool is_traced);
/* Sums do not tell whether a sample is inside a wait. So count every sample, and subtract the traced time at the end.
 */
void untraced_spins_count(struct untraced_spins *spins, const struct event *tick, uint64_t weight);
void untraced_spins_subtract(struct untraced_spins *spins, const struct lock_totals *traced, double ns_per_weight);
/* Likewise for sums, by its functions alone. */
bool is_in_traced_spin(const struct untraced_spins *spins, const struct offcpu_record *tick);

/* Whether there is enough of it to change what the traced waits say. */
bool untraced_spins_matter(const struct untraced_spins *spins, enum untraced_spin spin);
bool untraced_spins_affect(const struct untraced_spins *spins, const struct offcpu_row *lock_row);
/* UNTRACED_SPIN_COUNT for a type of lock whose waits are all traced. */
enum untraced_spin untraced_spin_of(const struct offcpu_row *lock_row);
