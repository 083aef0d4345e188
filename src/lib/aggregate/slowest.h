/* The longest intervals of one kind. */
#pragma once

#include "model/threads.h"

struct slow_interval {
    struct offcpu_slow_interval interval; /* without its thread, whose name can still change */
    const struct offcpu_row *row;
    const struct thread *thread;
};

/* Keeps the array sorted, the longest first. Returns false when out of memory. */
bool slowest_offer(struct array *slowest, size_t limit, const struct span *span);
