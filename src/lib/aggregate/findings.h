/*
 * Picks the largest avoidable costs from a summary's figures. A cost counts only if it is a good part of the time in
 * which the threads had work, and of the recording: every service has some of each.
 */
#pragma once

#include "aggregate/blame.h"
#include "aggregate/waits.h"

#define MAX_FINDINGS 3

enum cause {
    CAUSE_NETFILTER,
    CAUSE_MACHINE_NETFILTER, /* in softirqs that other threads pay for */
    CAUSE_OTHER_TRAFFIC,
    CAUSE_RUN_QUEUE,
    CAUSE_QUOTA,
    CAUSE_IO,
    CAUSE_LOCK,
    CAUSE_MUTEX,
    CAUSE_MEMORY,
    CAUSE_BLOCKED,
    CAUSE_STOPPED,
    CAUSE_COUNT,
};

struct finding {
    enum cause cause;
    const struct pool *pool; /* NULL for netfilter */
    uint64_t cost_ns;
    uint64_t whole_ns;              /* the pool's active time, or that of NET_RX */
    uint64_t others_softirq_ns;     /* of the pool's wait for a CPU: what other threads' softirqs can explain */
    const struct listed_wait *wait; /* the costliest stack of that I/O or blocked sleep, or NULL */
    uint64_t rank_ns;
    const struct blame_line *culprits[2]; /* the groups that are worth naming, or NULL */
    const char *caller;                   /* that nearly all of the wait is in, or NULL */
};

struct summary;

/* The largest first. Returns their number. */
size_t findings_of(const struct summary *summary, struct finding findings[MAX_FINDINGS]);
