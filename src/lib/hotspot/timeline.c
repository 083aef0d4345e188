#include "hotspot/timeline.h"

#include "base/saturate.h"

#define NS_PER_MARK 4000000
#define MAX_MARKS 16

void timeline_init(struct timeline *timeline, const struct timeline_options *options)
{
    *timeline = (struct timeline){.folds.window_ns = options->fold_ns,
                                  .threads = {.options = *options, .queue = &timeline->queue}};
}

void timeline_deinit(struct timeline *timeline)
{
    hotspot_threads_deinit(&timeline->threads);
    table_deinit(&timeline->folds.open);
    output_queue_deinit(&timeline->queue);
}

void timeline_keep(struct timeline *timeline, const struct offcpu_record *record, uint64_t ordinal,
                   const struct wait_label *wait_label)
{
    struct item item = {.type = ITEM_KEPT, .place = record->place, .serial = ordinal, .record_type = record->type};
    if (wait_label) {
        item.has_wait_label = true;
        item.names_waits = wait_label->names_waits;
        item.is_hidden = wait_label->is_hidden;
        item.label = wait_label->label;
    }

    /* The host sends its records in the order in which they came, even a late one. */
    if (item.place.time < timeline->last_kept_time)
        item.place.time = timeline->last_kept_time;
    timeline->last_kept_time = item.place.time;
    output_queue_add(&timeline->queue, &item);
}

void timeline_count(struct timeline *timeline, const struct offcpu_sample *sample, uint64_t ordinal)
{
    const struct item item = {
        .type = ITEM_COUNT,
        .place = sample->place,
        .serial = ordinal,
        .label.stack = sample->stack,
        .cost = sample->cost,
        .event = sample->event,
    };
    folds_add(&timeline->folds, &timeline->queue, &item);
}

static struct label label_of(const struct timeline *timeline, const struct span *span)
{
    const char *culprit = timeline->threads.options.shows_blame ? span_culprit_frame(span) : NULL;
    return (struct label){span->row, span->stack, culprit ? span->blame.stack : OFFCPU_EMPTY_STACK, culprit,
                          activity_is_stall(span->activity) ? span->activity : ACTIVITY_RUNNING};
}

void timeline_charge(struct timeline *timeline, const struct span *span)
{
    /* Off-CPU time ends at the leaf, so that one gap can stand for a softirq with many insides. */
    struct item item = {
        .type = ITEM_CHARGE,
        .place = span->place,
        .label = label_of(timeline, span),
        .cost = span->net_ns,
        .delays_thread = span->delays_thread,
        .is_held_up = timeline->threads.options.shows_blame && span->delays_thread &&
                      (span->row || activity_holds_up(span->activity)),
        .has_column = span->row && !span->inside,
    };
    if (item.cost && (span->delays_thread || (span->row && !span->inside)))
        folds_add(&timeline->folds, &timeline->queue, &item);

    /* The rest of a lock wait is already off-CPU time, the scheduler's or an interrupt's. */
    item.cost = span->inside ? span->net_ns : span_listed_ns(span) - span->net_ns;
    item.label.inside = span->inside;
    item.delays_thread = item.is_held_up = false;
    item.has_column = true;
    if (item.cost)
        folds_add(&timeline->folds, &timeline->queue, &item);
}

void timeline_mark_spike(struct timeline *timeline, const struct span *span)
{
    struct item item = {
        .type = ITEM_SPIKE, .place = span->place, .label = label_of(timeline, span), .cost = span_listed_ns(span)};
    /* The start of a long wait has been sent already. */
    item.place.time = span->end;
    output_queue_add(&timeline->queue, &item);
}

void timeline_mark_slow_request(struct timeline *timeline, const struct span *span)
{
    struct item item = {
        .type = ITEM_SLOW_REQUEST, .place = span->place, .label = label_of(timeline, span), .cost = span->net_ns};
    if (span->cause == CAUSE_BLOCKED)
        item.label.wait = ACTIVITY_BLOCKED;
    else if (span->cause == CAUSE_UNKNOWN)
        item.label.culprit = "[inside the program]";
    else if (span->cause == CAUSE_CPU_STALL)
        item.label.culprit = "[virtual CPU stood still]";
    else if (span->cause == CAUSE_RUNNING && !span->stack)
        item.label.culprit = activity_table[ACTIVITY_RUNNING].frame;
    /* One sample would mark only the start of a long wait. */
    uint64_t length = span->end - span->place.time;
    uint64_t count = at_most(length / NS_PER_MARK + 1, MAX_MARKS);
    for (uint64_t i = 0; i < count; i++) {
        item.place.time = span->place.time + length / count * i;
        item.cost = span->net_ns / count + (i ? 0 : span->net_ns % count);
        output_queue_add(&timeline->queue, &item);
    }
}

void timeline_wake(struct timeline *timeline, const struct offcpu_place *place)
{
    output_queue_add(&timeline->queue, &(struct item){.type = ITEM_WAKEUP, .place = *place});
}

static void send_first(struct timeline *timeline)
{
    const struct item *first = output_queue_first(&timeline->queue);
    if (first->type == ITEM_COUNT || first->type == ITEM_CHARGE)
        folds_close(&timeline->folds, first);
    const struct item item = *first;
    output_queue_remove_first(&timeline->queue);
    hotspot_threads_handle(&timeline->threads, &item);
}

void timeline_send_before(struct timeline *timeline, uint64_t time)
{
    while (output_queue_first(&timeline->queue) && output_queue_first(&timeline->queue)->place.time < time)
        send_first(timeline);
}

uint64_t timeline_finish(struct timeline *timeline)
{
    while (output_queue_first(&timeline->queue))
        send_first(timeline);
    return hotspot_threads_finish(&timeline->threads);
}
