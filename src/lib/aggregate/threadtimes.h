/* Splits one thread's wall time into its uses. */
#pragma once

#include "aggregate/subtotal.h"

struct thread_times {
    uint64_t index;
    const struct thread *thread;
    uint64_t activity_ns[ACTIVITY_COUNT];
    uint64_t net_ns[OFFCPU_USE_COUNT];
    uint64_t own_softirq_ns;
    uint64_t landed_softirq_ns;
    uint64_t slept_ns;
    uint64_t meant_to_sleep_ns;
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
struct offcpu_budget thread_times_split(const struct thread_times *times, const struct coverage *coverage,
                                        const struct row_totals *totals);

/* The parts of OFFCPU_USE_OTHER_OFF_CPU. */
struct wait_split {
    bool is_known;
    uint64_t run_queue_ns;
    uint64_t io_wait_ns;
    uint64_t sleep_ns;
};

struct wait_split thread_times_waits(const struct thread_times *times, const struct coverage *coverage,
                                     const struct offcpu_budget *split);
