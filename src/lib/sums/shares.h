/* Shares the parts of a thread's waits among their culprits. */
#pragma once

#include "sums/wakeups.h"

/* Set the first, and zero the rest. */
struct shares {
    struct threads *threads; /* which keep the culprits */
    struct wakeups wakeups;
    struct array pieces; /* of struct piece */
    bool out_of_memory;
};

struct piece {
    struct blame blame; /* without a culprit if there is nothing to blame, as for idle time */
    uint64_t ns;
    uint64_t start;
    uint64_t end;
};

void shares_deinit(struct shares *shares);

/* Replaces the pieces by ones that add up to the part. */
void shares_split(struct shares *shares, const struct sum *sum, const struct span *part);
/* Its limit, if that was hit */
const struct culprit *shares_memory_culprit(struct shares *shares, const struct sum *sum);
