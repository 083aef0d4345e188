/*
 * All of the threads' wall time by stack. The budgets say how much each part of it is, and the spans only where it
 * goes. What they leave of a part stands under the thread's name.
 */
#pragma once

#include "aggregate/pools.h"

struct wall_stack {
    struct offcpu_wall_stack shown;
    enum activity part;
    int32_t tid; /* 0 if it is of all threads with its name */
};

/* A zeroed one is empty. */
struct wall_weights {
    bool keeps_threads_apart; /* unless so many have one name that they are a pool */
    struct table name_counts;
    struct table by_stack;
};

void wall_weights_deinit(struct wall_weights *weights);

/* These return false when out of memory. `thread_times` is complete by now. */
bool wall_stacks_add(struct wall_weights *weights, const struct table *thread_times, const struct span *span,
                     const struct span_request *request);
struct summary;
/* `list` gets a struct wall_stack for each text and id. */
bool wall_stacks_list(const struct wall_weights *weights, const struct summary *summary, struct texts *texts,
                      struct array *list);
