#include "scale/scaler.h"

#include "base/saturate.h"
#include "scale/crosscheck.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An estimate is refused if a larger share of its softirqs has no time. */
#define MINOR_SHARE 0.25

static size_t find_thinned_exit_event(const struct offcpu_recording *recording)
{
    for (size_t i = 0; i < recording->event_count; i++) {
        const struct offcpu_event *event = &recording->events[i];
        if (event->system && event->name && strcmp(event->system, "sched") == 0 &&
            strcmp(event->name, "sched_process_exit") == 0)
            return i;
    }
    return NO_EVENT;
}

void scaler_init(struct scaler *scaler, const struct offcpu_recording *recording, const struct catalog *catalog,
                 const struct pairer *full_pairer, const struct rows *rows)
{
    const struct family *family = catalog_softirqs(catalog);
    *scaler = (struct scaler){
        .family = family,
        .full_pairer = full_pairer,
        .threads.tracker = full_pairer->tracker,
        .thinned_exit_event = find_thinned_exit_event(recording),
        .has_costly_samples = !recording->is_ftrace,
        .uses_pairs = family && family_has_true_pairs(family),
        .uses_ordinals = family && !family_has_true_pairs(family) && !family_is_pairable(family),
        .uses_clock = catalog->clock && (family || recording->estimates),
    };
    if (scaler->uses_pairs)
        pairs_init(&scaler->pairs, family, full_pairer);
    scaler->pairs.is_adaptive = scaler->thinned_exit_event != NO_EVENT && family && family_is_pairable(family);
    if (scaler->uses_ordinals)
        ordinals_init(&scaler->ordinals, family);
    if (scaler->uses_clock)
        clock_init(&scaler->clock, catalog, full_pairer, rows);
}

void scaler_deinit(struct scaler *scaler)
{
    table_deinit(&scaler->threads.by_index);
    pairs_deinit(&scaler->pairs);
    array_deinit(&scaler->ordinals.estimate.draws);
    array_deinit(&scaler->ordinals.marks);
    array_deinit(&scaler->clock.estimate.draws);
    array_deinit(&scaler->clock.unsampled);
    array_deinit(&scaler->clock.ns_per_cycle);
}

int scaler_event(struct scaler *scaler, const struct event *event)
{
    /* perf describes the threads that it finds running with records at time 0. */
    bool is_synthetic = !event->place.time && event->type != EVENT_COMM;
    if (is_synthetic || (!scaler->uses_pairs && !scaler->uses_ordinals && !scaler->uses_clock))
        return 0;

    scaler->thinned_exits += event->info && event->record->event == scaler->thinned_exit_event;

    struct sampled_thread *thread =
        TABLE_OBTAIN(&scaler->threads.by_index, struct sampled_thread, &(uint64_t){event->thread->index});
    if (thread)
        thread->tracked = event->thread;
    bool failed = !thread || (scaler->uses_pairs && pairs_event(&scaler->pairs, event, thread)) ||
                  (scaler->uses_ordinals && ordinals_event(&scaler->ordinals, event, thread)) ||
                  (scaler->uses_clock && clock_event(&scaler->clock, event, thread));
    return failed ? -ENOMEM : 0;
}

static bool has_full_events(const struct scaler *scaler)
{
    return scaler->family && family_is_pairable(scaler->family);
}

static uint64_t short_threads(const struct scaler *scaler)
{
    if (!has_full_events(scaler))
        return scaler->threads.tracker->born_count;
    if (scaler->thinned_exit_event != NO_EVENT)
        return scaler->thinned_exits;
    return scaler->pairs.pair_count ? scaler->threads.tracker->born_count : 0;
}

static bool lacks_major_times(const struct estimate *estimate)
{
    double count = 0;
    double lacking = 0;
    for (unsigned vector = 0; vector < OTHER_VECTOR; vector++) {
        count += estimate->vectors[vector].count;
        lacking += estimate->vectors[vector].lacks_time ? estimate->vectors[vector].count : 0;
    }
    return lacking > MINOR_SHARE * count;
}

int scaler_estimate(struct scaler *scaler, const struct rows *rows)
{
    uint64_t measured_count = 0;
    const struct offcpu_row *row;
    for (size_t i = 0; (row = rows_at(rows, i)); i++) {
        if (row->kind == OFFCPU_SOFTIRQ) {
            measured_count += row->count;
            scaler->measured_ns += (double)row->total_ns;
        }
    }

    if ((scaler->uses_pairs && pairs_finish(&scaler->pairs, &scaler->threads, short_threads(scaler), measured_count)) ||
        (scaler->uses_ordinals && ordinals_finish(&scaler->ordinals, &scaler->threads)) ||
        (scaler->uses_clock && clock_finish(&scaler->clock, &scaler->threads)))
        return -ENOMEM;
    if (scaler->uses_pairs || scaler->uses_ordinals) {
        scaler->of_events = scaler->uses_pairs ? &scaler->pairs.estimate : &scaler->ordinals.estimate;
        if (lacks_major_times(scaler->of_events) || !scaler->of_events->draws.count)
            scaler->of_events->flaws |= FLAW_NO_EVIDENCE;
    }
    return 0;
}

static void choose(struct scaler *scaler, bool lacks_records, const struct rows *rows)
{
    struct estimate *events = scaler->of_events;
    if (has_full_events(scaler)) {
        check_measured_against_clock(scaler, rows);
        scaler->is_needed = events && (events->draws.count || events->flaws & (FLAW_SHORT_THREADS | FLAW_ONLY_COUNTED));
        /* Lost records explain such samples too, and have their own warning. */
        scaler->unreported_vectors = scaler->is_needed || lacks_records ? 0 : find_unreported_vectors(scaler, rows);
        scaler->is_needed |= scaler->unreported_vectors != 0;
    } else {
        scaler->is_needed = scaler->family || scaler->uses_clock;
    }
    if (!scaler->is_needed)
        return;

    if (events && !(events->flaws & FATAL_FLAWS) && (!has_usable_clock(scaler) || check_events_against_clock(scaler)))
        scaler->chosen = events;
    else if (has_usable_clock(scaler))
        scaler->chosen = &scaler->clock.estimate;
    if (scaler->chosen == &scaler->pairs.estimate)
        widen_bounds_of_pairs(scaler);
}

static enum offcpu_method method_of(const struct scaler *scaler)
{
    bool is_plain =
        scaler->chosen == &scaler->pairs.estimate && !(scaler->chosen->flaws & (FLAW_STACK_ON_ENTRY | FLAW_STALLS));
    return is_plain ? OFFCPU_SCALED : OFFCPU_ESTIMATED;
}

/* The bound of a vector that the chosen method never saw, although others did. */
static double unseen_bound_ns(const struct scaler *scaler, const struct offcpu_row *row)
{
    if (scaler->chosen == &scaler->clock.estimate)
        return clock_bound_ns(&scaler->clock, 0);
    return row->count ? 3 * (double)scaler->pairs.period * (double)row->total_ns / (double)row->count : 0;
}

/* All that is known is the measured part, if there is one, and that no sample found more. */
static void keep_as_minimum(const struct scaler *scaler, unsigned vector, struct offcpu_row *row)
{
    if (!(scaler->chosen->flaws & UNDERCOUNTS))
        details_of_row(row)->max_missing_ns = saturating_round(unseen_bound_ns(scaler, row));
    row->method = row->count ? OFFCPU_MEASURED : OFFCPU_DECLINED;
    row->is_lower_bound = row->count;
    if (!row->count && scaler->of_events && !(scaler->of_events->flaws & FLAW_SHORT_THREADS))
        row->count = saturating_round(scaler->of_events->vectors[vector].count);
    row->lacks_count = !row->count;
}

static void complete_row(const struct scaler *scaler, unsigned vector, struct offcpu_row *row)
{
    const struct estimate *events = scaler->of_events;
    const struct vector_estimate *estimate = scaler->chosen ? &scaler->chosen->vectors[vector] : NULL;
    bool has_time = estimate && !estimate->lacks_time;
    if (has_time && estimate->total_ns <= 0 && unseen_bound_ns(scaler, row) >= (double)row->total_ns) {
        keep_as_minimum(scaler, vector, row);
        return;
    }
    if (has_time) {
        row->method = method_of(scaler);
        row->error_ns = saturating_round(estimate->total_ns > 0 ? estimate->error_ns : unseen_bound_ns(scaler, row));
        row->is_lower_bound = scaler->chosen->flaws & UNDERCOUNTS;
        row->max_ns = 0;
        if (estimate->total_ns > (double)row->total_ns || !details_of_row(row)->bias)
            details_of_row(row)->bias = bias_of_estimate(scaler, vector);
    } else if (has_full_events(scaler) && (row->count || !scaler->unreported_vectors)) {
        row->method = OFFCPU_MEASURED;
        row->is_lower_bound = true;
        return;
    } else {
        row->method = OFFCPU_DECLINED;
    }

    bool has_count =
        events && !(events->flaws & (FLAW_SHORT_THREADS | FLAW_MOSTLY_UNSEEN)) && !scaler->unreported_vectors;
    /* The clock can find a rare vector that no thinned counter hit. */
    if (has_count && has_time && estimate->total_ns > 0)
        has_count = events->vectors[vector].count > 0;
    row->count = has_count ? saturating_sum(row->count, saturating_round(events->vectors[vector].count)) : 0;
    row->lacks_count = !row->count;
}

static int compare_planned(const void *first_slot, const void *second_slot)
{
    const struct planned_span *first = first_slot;
    const struct planned_span *second = second_slot;
    if (first->ordinal != second->ordinal)
        return first->ordinal < second->ordinal ? -1 : 1;
    return COMPARE(first->span.place.time, second->span.place.time);
}

static int adopt(const struct estimate *estimate, struct offcpu_row *const *rows, struct plan *plan)
{
    /* Counts come in halves, so rounding each by itself would add to their sum. */
    double owed_counts[VECTOR_SLOTS] = {0};
    ARRAY_FOR_EACH (struct draw, draw, &estimate->draws) {
        double *owed_count = &owed_counts[draw->vector];
        *owed_count += draw->count;
        uint64_t ns = saturating_round(draw->ns);
        if (!ns || !rows[draw->vector] || estimate->vectors[draw->vector].lacks_time)
            continue;
        struct planned_span *planned = array_append(&plan->spans, sizeof(*planned));
        if (!planned)
            return -ENOMEM;

        struct offcpu_row *row = rows[draw->vector];
        *planned = draw->planned;
        planned->span.row = row;
        planned->span.net_ns = ns;
        planned->span.count = saturating_round(*owed_count);
        *owed_count -= (double)planned->span.count;
        row->total_ns = saturating_sum(row->total_ns, ns);
        row->off_cpu_ns = saturating_sum(row->off_cpu_ns, planned->span.delays_thread ? ns : 0);

        uint64_t start = planned->span.place.time;
        if (planned->sample_time > start && planned->sample_time - start > plan->lookback_ns)
            plan->lookback_ns = planned->sample_time - start;
    }
    if (plan->spans.count) {
        qsort(plan->spans.items, plan->spans.count, sizeof(struct planned_span), compare_planned);
        plan->mean_ns = saturating_round(estimate_total_ns(estimate) / (double)plan->spans.count);
    }
    return 0;
}

int scaler_decide(struct scaler *scaler, bool clock_was_throttled, bool lacks_records, struct rows *rows,
                  struct plan *plan)
{
    if (clock_was_throttled)
        scaler->clock.estimate.flaws |= FLAW_THROTTLED;
    choose(scaler, lacks_records, rows);
    if (!scaler->is_needed)
        return 0;

    struct offcpu_row *by_vector[VECTOR_SLOTS] = {0};
    for (unsigned vector = 0; vector < VECTOR_SLOTS; vector++) {
        bool is_unreported = scaler->unreported_vectors & 1U << vector;
        if (scaler->unreported_vectors && !is_unreported)
            continue;
        const char *name = vector == OTHER_VECTOR ? "other" : context_vector_name(vector);
        bool has_time = is_unreported || (scaler->chosen && scaler->chosen->vectors[vector].total_ns > 0);
        by_vector[vector] =
            has_time ? rows_obtain(rows, OFFCPU_SOFTIRQ, name, strlen(name)) : rows_find(rows, OFFCPU_SOFTIRQ, name);
        if (by_vector[vector])
            complete_row(scaler, vector, by_vector[vector]);
        else if (has_time)
            return -ENOMEM;
    }
    plan->lacks_counts = scaler->chosen == &scaler->clock.estimate;
    return scaler->chosen ? adopt(scaler->chosen, by_vector, plan) : 0;
}
