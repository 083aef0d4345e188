/*
 * The one way to add up 95% bounds. Independent errors partly cancel, so their squares add. Errors with a common cause
 * can all point the same way, so they add in full. The rows of one recording always have one: the same samples, the
 * same calibration and the same bias.
 */
#pragma once

#include <math.h>

/* A zeroed sum is empty. */
struct error_sum {
    double independent;
    double shared;
};

static inline void error_add_independent(struct error_sum *sum, double error)
{
    sum->independent = hypot(sum->independent, error);
}

static inline void error_add_shared(struct error_sum *sum, double error)
{
    sum->shared += error;
}

static inline double error_bound(struct error_sum sum)
{
    return sum.independent + sum.shared;
}

static inline double error_of_independent(double first, double second)
{
    struct error_sum sum = {.independent = first};
    error_add_independent(&sum, second);
    return error_bound(sum);
}
