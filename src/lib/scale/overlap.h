/*
 * In a flood, `hotspot-softirq record` enables an event that only counts before it disables the finer ones, so that
 * nothing is missed. This keeps the softirqs in between from counting twice.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What one counter's finer events have seen since its last counting sample. It starts as zeros. */
struct overlap {
    bool has_counted;
    uint64_t full_count;
    uint64_t thinned_count; /* scaled */
};

/* At a counting sample: whether a whole period has passed without any finer event. */
bool overlap_ran_alone(const struct overlap *overlap);
/* Returns how many of the `period` softirqs before a counting sample were seen by nothing else. */
uint64_t overlap_settle(struct overlap *overlap, uint64_t period);
