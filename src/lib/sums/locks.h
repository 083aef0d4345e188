/* What a BPF recording says about its lock waits as a whole. */
#pragma once

#include "base/messages.h"
#include "base/texts.h"
#include "model/source.h"
#include "sums/sum.h"

/* A zeroed one is empty. */
struct lock_totals {
    struct lock_coverage coverage;
    uint64_t flags;
    uint64_t highest_slow_ns;
    char delayed_lock[PRINTABLE_SIZE(OWN_MAX_NAME)];

    uint64_t unfinished_count;
    uint64_t net_spin_ns;
    uint64_t net_spinlock_ns;
};

/* The totals must not move afterwards. */
void lock_totals_take_status(struct lock_totals *totals, const struct own_record *status);
void lock_totals_take(struct lock_totals *totals, const struct lock_wait *wait, uint64_t net_ns);

bool lock_totals_lack_waits(const struct lock_totals *totals);
void lock_totals_warn(const struct lock_totals *totals, struct messages *messages);
