/*
 * Pairs entries with exits and measures the net time between them.
 *
 * Each entry ends up in exactly one call of `paired` or `dropped`. The net times of one thread's intervals never
 * overlap, and leave out the time for which the thread was switched out.
 */
#ifndef OFFCPU_PAIR_PAIRER_H
#define OFFCPU_PAIR_PAIRER_H

#include "decode/step.h"
#include "pair/twins.h"

struct interval {
    struct step entry;
    offcpu_stack entry_stack; /* as given to pairer_step() */

    /* Set when it is paired */
    struct offcpu_place thread; /* at the time of the entry */
    uint64_t end;
    uint64_t net_ns;
    uint64_t sample_cost_ns; /* already taken off the net time */
    bool delays_thread;
};

struct pair_observer {
    void *context;
    void (*paired)(void *context, const struct interval *interval);
    void (*dropped)(void *context, const struct interval *interval);
};

struct pairer {
    struct pair_observer observer;
    struct table threads;
    struct table cpus;
    uint64_t last_loss_on_unknown_cpu; /* an ordinal */
    struct sample_cost sample_cost;
    uint64_t quality[OFFCPU_REASON_COUNT];
};

void pairer_init(struct pairer *pairer, const struct pair_observer *observer);
void pairer_deinit(struct pairer *pairer);

/* Ordinals start at 1. */
int pairer_step(struct pairer *pairer, const struct step *step, offcpu_stack entry_stack);
void pairer_finish(struct pairer *pairer);

/* Whether an interrupt at this step holds up an ordinary thread. */
bool pairer_delays_thread(const struct pairer *pairer, const struct step *step);
/* Whether the step's thread is inside an interval of the step's row. */
bool pairer_is_inside(const struct pairer *pairer, const struct step *step);

#endif
