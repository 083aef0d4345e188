/* Turns paired tracepoints into spans, with their origins, latencies and locks. */
#include "decode/tracking.h"
#include "trace/tickspans.h"
#include "trace/tracepoints.h"

#include <errno.h>

static bool has_range(const struct tracepoints *source)
{
    return source->pass->consumer->request.from || source->pass->consumer->request.to != UINT64_MAX;
}

/* The record whose stack the second pass will give to the interval. The current record is its exit. */
static uint64_t stack_record_of(const struct tracepoints *source, const struct interval *interval)
{
    const struct family *family = interval->entry.info->family;
    if (family->entry->has_stack && (interval_is_wait(interval) || !family->exit->has_stack))
        return interval->entry.ordinal;
    return family->exit->has_stack && !interval->wait.is_unfinished ? source->pass->threads.ordinal : 0;
}

static void send_interval(struct tracepoints *source, const struct interval *interval, unsigned feeds)
{
    struct span span = interval_span(interval, feeds);
    span.thread = threads_counterpart(&source->pass->threads, span.thread);
    if (span.thread->ended_at)
        span.feeds &= ~(unsigned)FEEDS_THREAD_TIMES;
    span.stack_record = stack_record_of(source, interval);
    if (span.row->kind == OFFCPU_SOFTIRQ && source->origin_of_exit != ORIGIN_UNKNOWN)
        span.origin = source->origin_of_exit;
    struct lock_wait wait;
    if (span.wait) {
        wait = lock_sites_wait(&source->pass->consumer->lock_sites, interval);
        span.wait = &wait;
    }
    first_pass_send(source->pass, &span);
}

static void send_cut_interval(void *source, const struct interval *interval)
{
    send_interval(source, interval, FEEDS_THREAD_TIMES);
}

void tracepoint_spans_take_interval(struct tracepoints *source, const struct interval *interval)
{
    unsigned feeds = FEEDS_TOTALS | FEEDS_LENGTHS | FEEDS_FAILURES | FEEDS_SLOWEST;
    send_interval(source, interval, has_range(source) ? feeds : feeds | FEEDS_THREAD_TIMES);
}

void tracepoint_spans_init(struct tracepoints *source)
{
    source->range_pairer =
        (struct pairer){.tracker = &source->range_threads, .observer = {source, send_cut_interval, NULL}};
}

void tracepoint_spans_deinit(struct tracepoints *source)
{
    pairer_deinit(&source->range_pairer);
    threads_deinit(&source->range_threads);
    table_deinit(&source->raises.cpus);
}

/* Sends the latency of a softirq's entry, and returns the origin that its raise shows. */
static enum softirq_origin follow_raises(struct tracepoints *source, const struct event *event)
{
    const struct first_pass *pass = source->pass;
    if (!pass->catalog.raise)
        return ORIGIN_UNKNOWN;
    bool has_switches = pass->threads.has_switch_records || pass->catalog.has_every_sched_switch;
    enum watch watch = has_switches ? WATCH_THREADS_AND_SWITCHES : WATCH_THREADS;
    const struct raise raise = raises_event(
        &source->raises, event, threads_scope(&pass->threads) == OFFCPU_SCOPE_CPU ? WATCH_WHOLE_CPUS : watch);
    if (raise.is_known) {
        struct span span = span_at(event, SPAN_INTERVAL, FEEDS_LATENCIES | FEEDS_LENGTHS);
        span.row = event->row;
        span.place.time = raise.time;
        span.end = event->place.time;
        span.net_ns = span.end - raise.time;
        span.count = 1;
        span_send(&source->pass->consumer->sink, &span);
    }
    return raise.origin;
}

static enum softirq_origin origin_of_stack(struct tracepoints *source, const struct event *event)
{
    if (!event->record->kernel_frame_count)
        return ORIGIN_UNKNOWN;
    struct memo_slot *slot = stack_memo_slot(&source->origins, event->record);
    if (!slot->is_set)
        slot->number = context_of(event).origin;
    slot->is_set = true;
    return slot->number;
}

/* The exit's stack decides, else the entry's, else the raise. */
static void find_origin(struct tracepoints *source, struct event *event)
{
    enum softirq_origin of_raise = follow_raises(source, event);
    if ((event->type != EVENT_ENTRY && event->type != EVENT_EXIT) || event->info->family->kind != OFFCPU_SOFTIRQ)
        return;
    if (event->type == EVENT_EXIT)
        source->origin_of_exit = origin_of_stack(source, event);
    else if (!event->info->family->exit->has_stack)
        event->origin = origin_of_stack(source, event);
    if (event->origin == ORIGIN_UNKNOWN)
        event->origin = of_raise;
}

static int pair_within_range(struct tracepoints *source, struct event event)
{
    /* Time 0 marks what perf found at its start. */
    uint64_t *time = &event.place.time;
    *time = *time && *time < source->pass->consumer->request.from ? source->pass->consumer->request.from : *time;
    *time = *time > source->pass->consumer->request.to ? source->pass->consumer->request.to : *time;
    threads_declare(&source->range_threads, &source->pass->threads.declared);
    return track_event(&source->range_threads, &event) ? -ENOMEM : pairer_event(&source->range_pairer, &event);
}

int tracepoint_spans_take_event(struct tracepoints *source, struct event *event)
{
    struct consumer *consumer = source->pass->consumer;
    find_origin(source, event);
    if (event->type == EVENT_LOCK_BEGIN && consumer_wants(consumer, OFFCPU_LOCK))
        event->site = lock_sites_begin(&consumer->lock_sites, event);
    else if (event->type == EVENT_LOCK_RELEASE && consumer_wants(consumer, OFFCPU_LOCK))
        lock_sites_release(&consumer->lock_sites, event);
    else if (event_is_tick(event))
        send_tick(source->pass, event, pairer_open_softirq(&source->pairer, event));
    return has_range(source) ? pair_within_range(source, *event) : 0;
}

void tracepoint_spans_finish(struct tracepoints *source)
{
    uint64_t end = source->pass->threads.end;
    source->range_threads.end = end < source->pass->consumer->request.to ? end : source->pass->consumer->request.to;
    pairer_finish(&source->range_pairer, source->pass->has_unplaced_losses);
    threads_finish(&source->pass->threads);
    ARRAY_FOR_EACH (const struct planned_span, planned, &source->plan.spans) {
        struct span span = planned->span;
        span.feeds = FEEDS_TOTALS | FEEDS_THREAD_TIMES;
        span_send(&source->pass->consumer->sink, &span);
    }
}
