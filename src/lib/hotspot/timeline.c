#include "hotspot/timeline.h"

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
                   const struct label *wait_label, bool names_waits)
{
    struct item item = {.type = ITEM_KEPT, .place = record->place, .serial = ordinal, .record_type = record->type};
    if (wait_label) {
        item.has_wait_label = true;
        item.names_waits = names_waits;
        item.label = *wait_label;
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

void timeline_charge(struct timeline *timeline, const struct span *span)
{
    struct item item = {
        .type = ITEM_CHARGE,
        .place = span->place,
        .label = {span->row, span->stack},
        .cost = span->net_ns,
        .delays_thread = span->delays_thread,
    };
    if (item.cost && (span->row || span->delays_thread))
        folds_add(&timeline->folds, &timeline->queue, &item);

    /* The rest of a wait is already off-CPU time, the scheduler's or an interrupt's. It only goes into the column. */
    item.cost = span_listed_ns(span) - span->net_ns;
    item.delays_thread = false;
    if (item.cost)
        folds_add(&timeline->folds, &timeline->queue, &item);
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
