/* The longest intervals of each kind, and the longest waits for a CPU and for I/O. */
#pragma once

#include "aggregate/machine.h"
#include "model/threads.h"
#include "offcpuwaits.h"

/* A zeroed one is empty. */
struct slowest {
    struct array lists[STALL_CLASS_COUNT];
    struct table stacks; /* by the ordinal of a record that has the stack of one of them */
};

void slowest_deinit(struct slowest *slowest);

/* Keeps at most `limit` of the span's class. Returns false when out of memory, as does the last. */
bool slowest_offer(struct slowest *slowest, size_t limit, const struct span *span);
/* For a span that feeds FEEDS_SLOWEST_STACKS. */
void slowest_take_stack(struct slowest *slowest, const struct span *span);

/* Appends a struct offcpu_stall for each of a class, the longest first. */
bool slowest_list(const struct slowest *slowest, size_t stall_class, const struct coverage *coverage,
                  const struct machine *machine, struct array *stalls);
