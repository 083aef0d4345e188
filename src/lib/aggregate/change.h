/* Whether a figure differs between two recordings by more than its error. */
#pragma once

#include "offcpuledger.h"

/* An unknown value is NAN. */
struct rate {
    double value;
    double error;
    bool is_lower_bound;
};

/* `allowance` is a share of the larger value, which is added to the error. */
struct offcpu_change change_of(const struct rate *before, const struct rate *after, double allowance);
