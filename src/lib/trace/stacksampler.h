/*
 * Finds stacks for intervals that were recorded without one.
 *
 * Another, thinned event may have sampled stacks for the same thread and row. Each is weighted by the time of the
 * intervals in which it was seen, and a span goes whole to the stack that is furthest behind its share. Intervals that
 * are far longer than usual have a pool of stacks of their own, and keep a stack that was sampled inside them.
 */
#pragma once

#include "base/table.h"
#include "decode/event.h"
#include "model/span.h"

/* How long a span waits for the first stack. The whole output waits with it. */
#define MAX_STACK_WAIT_NS 2000000000

struct waiting_span;

struct stack_sampler {
    struct table pools;
    struct table shares;
    struct waiting_span *oldest;
    struct waiting_span *newest;
    struct span_sink sink;
    uint64_t assigned_ns;
    uint64_t stackless_ns;
};

void stack_sampler_deinit(struct stack_sampler *sampler);

/* Copies of an event fire in either order. `was_charged` says that the stack's own interval has been added already. */
int stack_sampler_offer(struct stack_sampler *sampler, const struct event *event, offcpu_stack stack, bool was_charged);

struct clock_offer {
    const struct event *entry; /* of the measured interval that the sample fell into, or NULL */
    uint64_t weight;           /* 0 if the usual intervals get their stacks elsewhere */
};

int stack_sampler_offer_clock(struct stack_sampler *sampler, const struct event *event, const struct offcpu_row *row,
                              offcpu_stack stack, const struct clock_offer *offer);
/* Sends the span now or later. It keeps its own stack if none is offered in time. */
int stack_sampler_add(struct stack_sampler *sampler, const struct span *span);
void stack_sampler_advance(struct stack_sampler *sampler, uint64_t now);
