#include "timeline/timeline.h"

#include "pair/pairer.h"

void timeline_init(struct timeline *timeline, const struct timeline_options *options)
{
    *timeline = (struct timeline){0};
    agenda_init(&timeline->agenda);
    folds_init(&timeline->folds, options->fold_ns);
    lanes_init(&timeline->lanes, options, &timeline->agenda);
}

void timeline_deinit(struct timeline *timeline)
{
    lanes_deinit(&timeline->lanes);
    folds_deinit(&timeline->folds);
    agenda_deinit(&timeline->agenda);
}

void timeline_keep(struct timeline *timeline, const struct step *step, const struct label *wait_label)
{
    struct item item = {
        .type = ITEM_KEPT, .place = step->place, .serial = step->ordinal, .record_type = step->record->type};
    if (wait_label) {
        item.has_wait_label = true;
        item.names_waits = step->source->names_waits;
        item.label = *wait_label;
    }

    /* The host sends its records in the order in which they came, even a late one. */
    if (item.place.time < timeline->last_kept_time)
        item.place.time = timeline->last_kept_time;
    timeline->last_kept_time = item.place.time;
    agenda_add(&timeline->agenda, &item);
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
    folds_add(&timeline->folds, &timeline->agenda, &item);
}

void timeline_charge(struct timeline *timeline, const struct charge *charge)
{
    struct item item = {
        .type = ITEM_CHARGE,
        .place = charge->place,
        .label = charge->label,
        .cost = charge->ns,
        .delays_thread = charge->delays_thread,
    };
    if (item.cost)
        folds_add(&timeline->folds, &timeline->agenda, &item);

    /* The rest of a wait is already off-CPU time, the scheduler's or an interrupt's. It only goes into the column. */
    item.cost = charge->wait ? interval_listed_ns(charge->wait) - charge->ns : 0;
    item.delays_thread = false;
    if (item.cost)
        folds_add(&timeline->folds, &timeline->agenda, &item);
}

static void send_first(struct timeline *timeline)
{
    const struct item *first = agenda_first(&timeline->agenda);
    if (first->type == ITEM_COUNT || first->type == ITEM_CHARGE)
        folds_close(&timeline->folds, first);
    const struct item item = *first;
    agenda_remove_first(&timeline->agenda);
    lanes_handle(&timeline->lanes, &item);
}

void timeline_send_before(struct timeline *timeline, uint64_t time)
{
    while (agenda_first(&timeline->agenda) && agenda_first(&timeline->agenda)->place.time < time)
        send_first(timeline);
}

uint64_t timeline_finish(struct timeline *timeline)
{
    while (agenda_first(&timeline->agenda))
        send_first(timeline);
    return lanes_finish(&timeline->lanes);
}
