/* Arithmetic on figures from a file, which can be of any size. */
#pragma once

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
    return value > 0 ? (uint64_t)(value + 0.5) : 0;
}
