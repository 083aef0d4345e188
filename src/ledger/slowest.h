/* The longest intervals of one kind. A zeroed list is empty. */
#ifndef OFFCPU_LEDGER_SLOWEST_H
#define OFFCPU_LEDGER_SLOWEST_H

#include "offcpuledger.h"
#include "pair/pairer.h"

struct slowest {
    struct array intervals; /* the longest first, with their threads' ids alone */
};

/* Returns false when out of memory. */
bool slowest_offer(struct slowest *slowest, size_t limit, const struct interval *interval);

#endif
