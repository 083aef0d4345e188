/* Whether a figure differs between two sides of a comparison by more than its error. */
#pragma once

#include "offcpuledger.h"

#define MAX_RUNS 32

struct summary;

/* The recordings of one side */
struct runs {
    const struct summary *items[MAX_RUNS];
    size_t count;
};

/* An unknown value is NAN. */
struct rate {
    double value;
    double error;
    bool is_lower_bound;
};

/* One for each run of a side */
struct rates {
    struct rate items[MAX_RUNS];
    size_t count;
};

/*
 * Compares the means. With more than one run on either side, the error covers their spread. `allowance` is a share of
 * the larger mean, which is added to it.
 */
struct offcpu_change change_of(const struct rates *before, const struct rates *after, double allowance);
