/*
 * All of the threads' wall time by stack. The budgets say how much each part of it is, and the spans only where it
 * goes. What they leave of a part stands under the thread's name.
 */
#pragma once

#include "aggregate/threadtimes.h"

/* These return false when out of memory. */
bool wall_stacks_add(struct table *weights, const struct span *span, const struct span_request *request);
/* `splits` has a struct wall_split for each thread, and `list` gets a struct offcpu_wall_stack for each text. */
bool wall_stacks_list(const struct table *weights, const struct array *splits, struct texts *texts, struct array *list);
