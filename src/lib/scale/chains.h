/* The samples of each kernel counter in order, with their ordinals, and what those say about durations. */
#pragma once

#include "base/statistics.h"
#include "scale/estimate.h"

#define NO_DRAW SIZE_MAX

struct mark {
    uint64_t record; /* its ordinal among all records */
    uint64_t time;
    int32_t tid;
    uint32_t cpu;
    uint8_t vector;
    bool is_exit;
    bool counts_back; /* a fixed period first fires at its end */
    double period;
    size_t draw;

    /* Set by chains_link() */
    uint64_t counter;
    double ordinal;
    double weight;  /* the softirqs that it stands for */
    double true_ns; /* negative unless the other end of its softirq was sampled too */
};

enum keying {
    BY_CPU = 1,
    BY_THREAD = 2,
};

struct chain_findings {
    struct array interpolated_ns[VECTOR_SLOTS]; /* very noisy durations */
    struct array spacing_ns;                    /* between the softirqs around them */
    size_t repeated_periods;                    /* among those values */
    double open_count;                          /* softirqs that may follow the counters' last samples */
};

void chain_findings_deinit(struct chain_findings *findings);

/* `keying` says what has a counter of its own. Only records before `usable_until` give durations. Reorders `marks`. */
int chains_link(struct array *marks, unsigned keying, uint64_t usable_until, uint64_t end_time,
                struct chain_findings *findings);
