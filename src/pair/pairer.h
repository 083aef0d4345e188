/*
 * Pairs entries with exits and measures the net time between them.
 *
 * Each STEP_ENTRY ends up in exactly one call of `paired` or `dropped`. A lock wait is an interval too, whose net time
 * is its spinning; one that is left out is only counted. The net times of one thread's intervals never
 * overlap, and leave out the time for which the thread was switched out.
 */
#ifndef OFFCPU_PAIR_PAIRER_H
#define OFFCPU_PAIR_PAIRER_H

#include "decode/step.h"
#include "pair/twins.h"

struct wait {
    uint64_t spin_ns; /* of the whole wait, with whatever interrupted it */
    /* Net sleep, by the context switches and by the flags of its phases */
    uint64_t slept_ns;
    uint64_t meant_to_sleep_ns;
    bool is_unfinished;
};

struct interval {
    struct step entry;
    offcpu_stack entry_stack; /* as given to pairer_step() */

    /* Set when it is paired */
    struct offcpu_place thread; /* at the time of the entry */
    uint64_t end;
    uint64_t net_ns;
    uint64_t sample_cost_ns; /* already taken off the net time */
    bool delays_thread;
    bool has_failed; /* a handler found nothing to do, or a wait ended without the lock */
    struct wait wait;
};

static inline bool interval_is_wait(const struct interval *interval)
{
    return interval->entry.type == STEP_LOCK_BEGIN;
}

/* What the interval adds to its row. */
static inline uint64_t interval_listed_ns(const struct interval *interval)
{
    return interval_is_wait(interval) ? interval->end - interval->thread.time : interval->net_ns;
}

struct pair_observer {
    void *context;
    void (*paired)(void *context, const struct interval *interval);
    void (*dropped)(void *context, const struct interval *interval);
};

struct pairer {
    struct pair_observer observer;
    struct table threads;
    struct table cpus;
    uint64_t last_time;
    uint64_t last_loss;                /* an ordinal */
    uint64_t last_loss_on_unknown_cpu; /* likewise */
    bool has_unplaced_losses;
    bool has_seen_switches;
    bool has_ended_a_wait;
    size_t open_wait_count;
    uint64_t unfinished_wait_count;
    struct sample_cost sample_cost;
    uint64_t quality[OFFCPU_REASON_COUNT];
};

void pairer_init(struct pairer *pairer, const struct pair_observer *observer);
void pairer_deinit(struct pairer *pairer);

/* Ordinals start at 1. */
int pairer_step(struct pairer *pairer, const struct step *step, offcpu_stack entry_stack);
/* Losses at the very end of a recording leave no record in its time order. */
void pairer_finish(struct pairer *pairer, bool has_unplaced_losses);

/* Whether an interrupt at this step holds up an ordinary thread. */
bool pairer_delays_thread(const struct pairer *pairer, const struct step *step);
/* The entry of the softirq that the step's thread is in, or NULL. */
const struct step *pairer_open_softirq(const struct pairer *pairer, const struct step *step);
/* Whether the step's thread is inside an interval of the step's row. */
bool pairer_is_inside(const struct pairer *pairer, const struct step *step);

#endif
