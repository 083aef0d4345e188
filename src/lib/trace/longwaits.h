/*
 * The lengths of long lock waits, from the first pass. With them the second pass can send such a wait at its begin,
 * and its consumer need not hold everything that happens until the end.
 */
#pragma once

#include "pair/pairer.h"

#define LONG_WAIT_NS 100000000

struct long_wait {
    uint64_t ordinal; /* of the begin */
    uint64_t total_ns;
    uint64_t net_ns;
    int32_t pid;
    bool delays_thread;
};

/* It is long, and gets the stack of its begin. */
bool is_long_wait(const struct interval *interval);
/* Returns false when out of memory. */
bool long_waits_add(struct table *waits, const struct interval *interval);
/* Of the wait's details, only the total is set. Returns false if no long wait begins there. */
bool long_waits_find(const struct table *waits, const struct event *begin, struct interval *interval);
