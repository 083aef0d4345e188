/*
 * Follows one thread on and off the CPU, and splits its wall time into its uses.
 *
 * A stretch counts as running or as off-CPU only if its two ends agree, and no record was lost in it on any CPU
 * where the thread may have been. A zeroed account
 * is that of a thread which has not been seen yet.
 */
#ifndef OFFCPU_LEDGER_ACCOUNT_H
#define OFFCPU_LEDGER_ACCOUNT_H

#include "decode/context.h"
#include "ledger/subtotal.h"

#define LOSS_SLOTS 256

/* The part of the recording that is accounted for. */
struct period {
    uint64_t start; /* UINT64_MAX until the first sample: only then are the events sure to be enabled */
    uint64_t end;
    /* Ordinals. CPUs can share a slot, which only makes more time unknown. */
    uint64_t last_loss;
    uint64_t last_loss_by_cpu[LOSS_SLOTS];
};

void period_note_loss(struct period *period, const struct step *step);

enum presence {
    PRESENCE_UNSEEN,
    PRESENCE_RUNNING,
    PRESENCE_LEAVING, /* from the sched_switch sample to the switch record, if there is one */
    PRESENCE_OFF_CPU,
    PRESENCE_ENDED,
};

struct account {
    enum presence presence;
    uint64_t since;
    uint64_t since_ordinal;
    uint32_t cpu;

    uint64_t wall_ns;
    uint64_t on_cpu_ns;
    uint64_t off_cpu_ns;

    uint64_t net_ns[OFFCPU_KIND_COUNT];
    uint64_t own_softirq_ns;
    uint64_t landed_softirq_ns;
    uint64_t slept_ns;
    uint64_t meant_to_sleep_ns;
    struct spread spread;
};

/* What the recording can tell about any thread. */
struct coverage {
    bool has_switches;
    bool misses_cpus;
    bool has_kind[OFFCPU_KIND_COUNT];
    bool is_lower_bound;

    /* Over all softirq rows */
    enum offcpu_method softirq_method;
    uint64_t softirq_ns;
    uint64_t softirq_error_ns;
    uint64_t sample_worth_ns; /* the mean charge that stands for unrecorded time */
};

void account_step(struct account *account, const struct period *period, const struct step *step,
                  bool has_switch_records);
/* For the thread that a sched_switch names as the next. */
void account_switch_in(struct account *account, const struct period *period, const struct step *step);
void account_add_interval(struct account *account, const struct interval *interval, enum softirq_origin origin);
void account_add_charge(struct account *account, const struct charge *charge, enum softirq_origin origin);

/* To be called once. Leaves the budget's thread unset. */
struct offcpu_budget account_close(struct account *account, const struct period *period,
                                   const struct coverage *coverage);

#endif
