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

/* What is known of blocked time, beside its total */
struct blocked_times {
    uint64_t memory_io_ns; /* of the I/O wait */
    uint64_t memory_sleep_ns;
    uint64_t stopped_ns;
    uint64_t reclaim_ns;
    uint64_t inferred_ns;
    double inferred_variance;
};

struct thread_times {
    uint64_t index;
    const struct thread *thread;
    /* ACTIVITY_RUNNING includes the intervals here. The two modes have ticks instead. */
    uint64_t activity_ns[ACTIVITY_USER];
    uint64_t own_softirq_ns;
    uint64_t landed_softirq_ns;
    uint64_t slept_ns;
    uint64_t meant_to_sleep_ns;
    struct blocked_times blocked;
    struct mode_ticks ticks;
    struct spread spread;
};

/* What the rows say about the time of any thread. */
struct row_totals {
    bool has_kind[KIND_COUNT];
    bool lacks_time[KIND_COUNT];
    bool has_part[PART_COUNT];
    bool is_lower_bound;
    enum offcpu_method softirq_method;
    uint64_t softirq_ns;
    uint64_t softirq_error_ns;
};

/* On a CPU or off it, as far as the spans of activities cover it */
uint64_t thread_times_seen_ns(const struct thread_times *times);
void thread_times_add(struct thread_times *times, const struct span *span, const struct span_request *request);

/* The wall time of a thread, or of several. */
struct wall_split {
    struct offcpu_budget uses;
    struct offcpu_budget_details details;
    struct mode_ticks ticks;
    const struct thread *thread;  /* of several, the first */
    uint64_t wait_ns[PART_COUNT]; /* of the reasons that split ACTIVITY_OFF_CPU */
    bool has_blocked;
    struct blocked_times blocked;
};

struct wall_split thread_times_split(const struct thread_times *times, const struct coverage *coverage,
                                     const struct row_totals *totals);
void wall_split_add(struct wall_split *sum, const struct wall_split *split, const struct coverage *coverage);

/* With known reasons, ACTIVITY_OFF_CPU is split among them and is 0 itself. */
struct wall_parts {
    uint64_t ns[PART_COUNT];
    bool is_known[PART_COUNT];
};

struct wall_parts wall_parts_of(const struct wall_split *split);
/* The time in which it had work to do: all but its idle sleep. */
uint64_t wall_split_active_ns(const struct wall_split *split);
/* So many wake-ups are missing that the run queue's time is only a minimum. */
bool wall_split_lacks_wakeups(const struct wall_split *split);
/* These three need `has_blocked`. */
uint64_t wall_split_blocked_ns(const struct wall_split *split);
uint64_t wall_split_blocked_error_ns(const struct wall_split *split);
/* Waits for memory, and running time that went to freeing it */
uint64_t wall_split_memory_ns(const struct wall_split *split);
