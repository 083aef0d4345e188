/* Arithmetic on figures from a file, which can be of any size. */
#pragma once

#include <math.h>
#include <stdint.h>

static inline uint64_t saturating_sum(uint64_t first, uint64_t second)
{
    return first > UINT64_MAX - second ? UINT64_MAX : first + second;
}

static inline uint64_t saturating_difference(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

static inline uint64_t saturating_round(double value)
{
    if (value >= (double)UINT64_MAX)
        return UINT64_MAX;
    return value > 0 ? (uint64_t)round(value) : 0;
}

static inline void saturating_add(uint64_t *sum, uint64_t amount)
{
    *sum = saturating_sum(*sum, amount);
}

static inline uint64_t at_most(uint64_t value, uint64_t limit)
{
    return value < limit ? value : limit;
}

static inline uint64_t at_least(uint64_t value, uint64_t limit)
{
    return value > limit ? value : limit;
}
