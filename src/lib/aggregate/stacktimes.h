/* As wallstacks.h, but for each thread by itself, with the stacks in a tree, and with when they had their time. */
#pragma once

#include "aggregate/timeslices.h"

struct stack_weight {
    struct stack_weight_key {
        const struct thread *thread;
        uint32_t part;
        uint32_t node;
        const struct offcpu_row *row;
        const char *culprit;
        const char *inside; /* the frames above the leaf, or above the culprit */
    } key;
    uint64_t amount; /* nanoseconds, or the weight of the ticks while running */
    uint32_t number; /* from 1 */
    uint32_t latest; /* of the moments, from 1 */
};

/* What one weight has had in one slice of the timeline, or spread over several */
struct stack_moment {
    uint64_t start;
    uint64_t end;
    uint32_t weight; /* its number */
    float amount;
};

/* A zeroed one is empty. */
struct stack_times {
    struct call_tree tree;
    struct table by_key;
    struct array weights; /* of pointers, by their numbers */
    struct array moments;
};

void stack_times_deinit(struct stack_times *times);
/* For a span that feeds FEEDS_STACKS. `shift` is the timeline's. Returns false when out of memory. */
bool stack_times_add(struct stack_times *times, const struct span *span, const struct span_request *request,
                     unsigned shift);
