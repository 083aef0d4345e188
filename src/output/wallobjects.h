/* The JSON objects that explain the wall time. Each returns NULL when out of memory. */
#pragma once

#include "output/formats.h"
#include "output/objects.h"

json_t *thread_times_object(const struct summary *summary, const struct wall_split *split);
/* JSON's null without a pool. */
json_t *pool_object(const struct summary *summary, const struct pool *pool);
json_t *thread_group_object(const struct summary *summary, enum thread_grouping grouping,
                            const struct thread_group *group);
/* Innermost first */
json_t *stack_value(const char *stack);
json_t *wait_object(const struct listed_wait *listed);
json_t *stall_object(const struct listed_stall *listed);
json_t *finding_object(const struct summary *summary, const struct finding *finding);
json_t *machine_object(const struct summary *summary);
json_t *machine_change_object(const struct comparison *comparison);
