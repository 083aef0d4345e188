/*
 * Picks the largest avoidable costs from a summary's figures. A cost counts only if it is a good part of the time in
 * which the threads had work, and of the recording: every service has some of each.
 */
#pragma once

#include "aggregate/incidents.h"
#include "aggregate/waits.h"

#define MAX_FINDINGS 5
/* Of incidents, and of totals */
#define MAX_FINDINGS_OF_SORT 3

/* Of the incidents, or the window, that make a finding */
struct tail {
    const struct listed_incident *worst; /* NULL in a finding about totals */
    const struct incident_part *part;    /* of that */
    uint64_t incident_count;
    uint64_t request_count;
    uint64_t dropped_count;
    bool is_unusual;
};

struct finding {
    enum cause cause;
    const struct pool *pool; /* NULL for netfilter */
    uint64_t cost_ns;
    uint64_t whole_ns;              /* the pool's active time, that of NET_RX, or that of the incidents */
    uint64_t others_softirq_ns;     /* of the pool's wait for a CPU: what other threads' softirqs can explain */
    const struct listed_wait *wait; /* the costliest stack of that I/O or blocked sleep, or NULL */
    uint64_t rank_ns;
    const struct blame_line *culprits[2]; /* the groups that are worth naming, or NULL */
    const char *caller;                   /* that nearly all of the wait is in, or NULL */
    struct tail tail;
};

struct summary;

/* Those of incidents, of totals and of the worst windows, in that order. Returns their number. */
size_t findings_of(const struct summary *summary, struct finding findings[MAX_FINDINGS]);
