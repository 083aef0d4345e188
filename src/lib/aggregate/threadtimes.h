/* Splits one thread's wall time into its uses. */
#pragma once

#include "aggregate/subtotal.h"
#include "offcpuwaits.h"

/* The weights of the clock's ticks */
struct mode_ticks {
    double all;
    double user;
    double squares;
};

struct thread_times {
    uint64_t index;
    const struct thread *thread;
    uint64_t activity_ns[ACTIVITY_USER];    /* the two modes have ticks instead */
    uint64_t net_ns[OFFCPU_USE_LOCK_SLEEP]; /* by the use of a kind */
    uint64_t own_softirq_ns;
    uint64_t landed_softirq_ns;
    uint64_t slept_ns;
    uint64_t meant_to_sleep_ns;
    struct mode_ticks ticks;
    struct spread spread;
};

/* What the rows say about the time of any thread. */
struct row_totals {
    bool has_kind[KIND_COUNT];
    bool lacks_time[KIND_COUNT];
    bool has_use[OFFCPU_USE_COUNT];
    bool is_lower_bound;
    enum offcpu_method softirq_method;
    uint64_t softirq_ns;
    uint64_t softirq_error_ns;
};

void thread_times_add(struct thread_times *times, const struct span *span, const struct span_request *request);

/* The wall time of a thread, or of several. */
struct wall_split {
    struct offcpu_budget uses;
    struct offcpu_budget_details details;
    struct mode_ticks ticks;
    const struct thread *thread; /* of several, the first */
};

struct wall_split thread_times_split(const struct thread_times *times, const struct coverage *coverage,
                                     const struct row_totals *totals);
void wall_split_add(struct wall_split *sum, const struct wall_split *split, const struct coverage *coverage);

/* The uses, with the other off-CPU time split by its reasons where those are known. */
enum wall_part {
    PART_RUNNING,
    PART_SOFTIRQ,
    PART_HARDIRQ,
    PART_LOCK_SPIN,
    PART_LOCK_SLEEP,
    PART_OTHER_OFF_CPU,
    PART_RUN_QUEUE,
    PART_IO_WAIT,
    PART_SLEEP,
    PART_UNKNOWN,
    PART_COUNT,
};

struct wall_parts {
    uint64_t ns[PART_COUNT];
    bool is_known[PART_COUNT];
};

struct wall_parts wall_parts_of(const struct wall_split *split);
/* The time in which it had work to do: all but its sleep. */
uint64_t wall_split_active_ns(const struct wall_split *split);
/* So many wake-ups are missing that the run queue's time is only a minimum. */
bool wall_split_lacks_wakeups(const struct wall_split *split);
