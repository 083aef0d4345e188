/*
 * Pairs entries with exits and measures the net time between them.
 *
 * Each EVENT_ENTRY ends up in exactly one call of `paired` or `dropped`. A lock wait is an interval too, whose net time
 * is its spinning; one that is left out is only counted. The net times of one thread's intervals never
 * overlap, and leave out the time for which the thread was switched out.
 */
#pragma once

#include "decode/context.h"
#include "decode/event.h"
#include "pair/calibration.h"

struct interval {
    struct event entry;

    /* Set when it is paired */
    struct offcpu_place place; /* at the time of the entry */
    uint64_t end;
    uint64_t net_ns;
    uint64_t sample_cost_ns; /* already taken off the net time */
    bool delays_thread;
    bool has_failed;
    struct lock_wait wait;
};

static inline bool interval_is_wait(const struct interval *interval)
{
    return interval->entry.type == EVENT_LOCK_BEGIN;
}

static inline bool wait_has_stack_of_begin(const struct interval *wait)
{
    return wait->entry.info->family->entry->has_stack || wait->wait.is_unfinished;
}

/* It points into the interval. */
static inline struct span interval_span(const struct interval *interval, unsigned feeds)
{
    return (struct span){
        .type = SPAN_INTERVAL,
        .feeds = feeds,
        .row = interval->entry.row,
        .wait = interval_is_wait(interval) ? &interval->wait : NULL,
        .origin = interval->entry.origin,
        .place = interval->place,
        .end = interval->end,
        .thread = interval->entry.thread,
        .site = interval->entry.site,
        .delays_thread = interval->delays_thread,
        .has_failed = interval->has_failed,
        .net_ns = interval->net_ns,
        .count = 1,
    };
}

struct pair_observer {
    void *context;
    void (*paired)(void *context, const struct interval *interval);
    void (*dropped)(void *context, const struct event *entry); /* may be NULL */
};

struct pairer {
    /* Set these two, and zero the rest. */
    const struct threads *tracker;
    struct pair_observer observer;

    struct table threads;
    size_t kept_thread_count; /* when idle ones were last forgotten */
    struct table cpus;
    bool has_unplaced_losses;
    bool has_seen_switches;
    bool has_ended_a_wait;
    size_t open_wait_count;
    uint64_t unfinished_wait_count;
    struct sample_cost sample_cost;
    uint64_t quality[OFFCPU_REASON_COUNT];
};

void pairer_deinit(struct pairer *pairer);

/* The tracker has taken the event already. */
int pairer_event(struct pairer *pairer, const struct event *event);
/* Losses at the very end of a recording leave no record in its time order. */
void pairer_finish(struct pairer *pairer, bool has_unplaced_losses);

/* The entry of the softirq that the event's thread is in, or NULL. */
const struct event *pairer_open_softirq(const struct pairer *pairer, const struct event *event);
/* What a clock sample's stack shows, with the vector from the tracepoints where the stack cannot tell it. */
struct context pairer_context(const struct pairer *pairer, const struct rows *rows, const struct event *event);
bool pairer_is_waiting(const struct pairer *pairer, const struct event *event);
/* Whether the event's thread is inside an interval of the event's row. */
bool pairer_is_inside(const struct pairer *pairer, const struct event *event);
