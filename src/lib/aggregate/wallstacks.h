/*
 * All of the threads' wall time by stack. The budgets say how much each part of it is, and the spans only where it
 * goes. What they leave of a part stands under the thread's name.
 */
#pragma once

#include "aggregate/pools.h"

struct wall_stack {
    struct offcpu_wall_stack shown;
    enum activity part;
};

static inline enum activity wall_part_of(const struct span *span)
{
    return span->row ? kind_table[span->row->kind].activity : activity_as_shown(span->activity);
}

/* One part of some threads' wall time, and the sum of the weights of its stacks */
struct wall_total {
    uint64_t ns;
    uint64_t amount;
};

/* The time of one weight, and that which all of them leave */
uint64_t wall_total_share(struct wall_total total, enum activity part, uint64_t amount);
uint64_t wall_total_rest(struct wall_total total, enum activity part);

/* These return false when out of memory. The table is for their own use. */
bool wall_stacks_add(struct table *weights, const struct span *span, const struct span_request *request);
struct summary;
/* `list` gets a struct wall_stack for each text. */
bool wall_stacks_list(const struct table *weights, const struct summary *summary, struct texts *texts,
                      struct array *list);
