/*
 * Adds the scheduler's waits to a ledger: why each thread was off the CPU, in which stacks, and for how long at worst.
 *
 * Each struct starts with its size, and later versions add fields at the end. So results come one at a time. They are
 * the ledger's, and the functions return NULL past the last.
 */
#ifndef OFFCPU_WAITS_H
#define OFFCPU_WAITS_H

#include "offcpuledger.h"

#ifdef __cplusplus
extern "C" {
#endif

struct offcpu_wait_query {
    size_t size;
    bool wants_stacks;      /* of waits and stalls; they need the replay */
    bool wants_wall_stacks; /* see offcpu_statement_wall_stack() */
};

/* To be called before the survey is made. Only a query for all kinds gets waits among its results. */
void offcpu_ledger_ask_for_waits(struct offcpu_ledger *ledger, const struct offcpu_wait_query *query);

/* What splits two of a budget's uses further. */
struct offcpu_budget_details {
    size_t size;

    /* With has_waits, the three add up to OFFCPU_USE_OTHER_OFF_CPU. */
    bool has_waits;
    uint64_t run_queue_ns;
    uint64_t io_wait_ns;
    uint64_t sleep_ns;
    uint64_t unwoken_ns; /* of the last two: waits without a recorded wake-up, which can have ended in the run queue */

    /* Parts of the run queue's time. The rest is what an idle CPU took to wake up. */
    uint64_t contended_ns; /* behind other threads; without has_throttled, also under a quota */
    bool has_throttled;
    uint64_t throttled_ns; /* stopped by the CPU quota of a cgroup */

    /* With has_modes, the two add up to OFFCPU_USE_RUNNING. The clock's samples split it. */
    bool has_modes;
    uint64_t user_ns;
    uint64_t kernel_ns;
    uint64_t mode_error_ns;
};

/* For the budget with that index. */
const struct offcpu_budget_details *offcpu_statement_details(const struct offcpu_statement *statement, size_t index);

enum offcpu_wait_reason {
    OFFCPU_WAIT_RUN_QUEUE,
    OFFCPU_WAIT_IO,
    OFFCPU_WAIT_LOCK,
    OFFCPU_WAIT_SLEEP,
};

/* The time that threads of one name have waited for one reason, in one stack. */
struct offcpu_wait {
    size_t size;
    enum offcpu_wait_reason reason;
    const char *threads;   /* their name, with a * for numbers that differ; or NULL */
    const char *stack;     /* its functions, outermost first, joined by ';'; or NULL */
    const char *innermost; /* the few of those that say most, innermost first; or NULL */
    enum offcpu_method method;
    bool is_lower_bound;
    uint64_t total_ns;
    uint64_t error_ns;
};

/* The costliest first, and those that are known to be idle last. */
const struct offcpu_wait *offcpu_statement_wait(const struct offcpu_statement *statement, size_t index);

/* One of the slowest intervals, or of the longest waits that were not idle. */
struct offcpu_stall {
    size_t size;
    bool is_wait; /* then the interval's kind means nothing, and its name is that of the wait, such as "I/O" */
    struct offcpu_slow_interval interval;
    bool may_lack_longer;  /* of its sort, in this list */
    uint64_t wall_time_ns; /* of its start, since 1970; 0 if unknown */
    const char *stack;     /* these two as in a wait */
    const char *innermost;
    bool is_throttled;  /* mostly stopped by a quota */
    bool knows_ticks;   /* it is long enough for the clock to tell the next */
    bool stopped_clock; /* so the hypervisor has probably taken the CPU away */
};

/* By sort, and then the longest first. */
const struct offcpu_stall *offcpu_statement_stall(const struct offcpu_statement *statement, size_t index);

/* The stacks that start with a name add up to the wall time of the budgets with that name. */
struct offcpu_wall_stack {
    size_t size;
    const char *frames; /* outermost first, joined by ';', with frames such as "[softirq] NET_RX" and "[wait] I/O" */
    uint64_t ns;
};

/* In the order of their texts. */
const struct offcpu_wall_stack *offcpu_statement_wall_stack(const struct offcpu_statement *statement, size_t index);

#ifdef __cplusplus
}
#endif

#endif
