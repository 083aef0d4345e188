/* Finds the pools of two recordings that have one name. */
#pragma once

#include "output/formats.h"

/* One of the two may be NULL. */
struct pool_pair {
    const struct pool *before;
    const struct pool *after;
};

/* The most active first. Returns false when out of memory. */
bool pair_pools(const struct comparison *comparison, struct array *pairs);
uint64_t pool_pair_active_ns(const struct pool_pair *pair);
