/*
 * Adds up spans to answer one query. It knows nothing of where they come from. Its memory grows with the number of
 * threads, keys and incidents, not with that of spans.
 */
#pragma once

#include "aggregate/blame.h"
#include "aggregate/handlers.h"
#include "aggregate/history.h"
#include "aggregate/incidents.h"
#include "aggregate/lockcallers.h"
#include "aggregate/machine.h"
#include "aggregate/requests.h"
#include "aggregate/slowest.h"
#include "aggregate/stacktimes.h"
#include "aggregate/subtotal.h"
#include "aggregate/waits.h"
#include "aggregate/wallstacks.h"

struct aggregate {
    struct offcpu_query query;
    struct span_request request;
    unsigned kinds_by_stack; /* their lines come from FEEDS_STACKS */
    bool has_filters;
    bool has_named_stacks;
    bool keeps_history;
    bool omits_budgets;
    size_t only_incident; /* its number, or 0 */
    bool out_of_memory;

    struct table thread_times;
    struct table handlers;
    struct table waits;
    struct table blame;
    struct pools wait_pools; /* only for their patterns */
    struct table wall_stacks;
    struct machine machine;
    struct subtotals subtotals;
    struct subtotals latencies;
    struct subtotals owners;
    struct lock_callers lock_callers;
    struct slowest slowest;
    struct request_sums requests;
    struct array incident_weights;
    struct array history; /* of struct happening */
    struct table history_culprits;
    /* Only with a call tree in the request */
    struct time_slices sliced;
    struct stack_times stack_times;
};

void aggregate_init(struct aggregate *aggregate, const struct offcpu_query *query);
void aggregate_deinit(struct aggregate *aggregate);
/* As if the query had had it. Call it before the first span. */
void aggregate_set_range(struct aggregate *aggregate, uint64_t from, uint64_t to);
/* Extends the request. The aggregate must not move afterwards. */
void aggregate_ask_for_waits(struct aggregate *aggregate, const struct offcpu_wait_query *query);

/* Then keeps a timeline, and `stack_times` in place of the wall stacks. */
void aggregate_keep_timeline(struct aggregate *aggregate);

/* For a span_sink. Rows, threads and texts that the span points to must outlive the aggregate's use. */
void aggregate_take(void *context, const struct span *span);
bool aggregate_ran_out_of_memory(const struct aggregate *aggregate);
