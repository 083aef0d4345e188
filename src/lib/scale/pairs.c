#include "scale/pairs.h"

#include "base/statistics.h"
#include "scale/overlap.h"

#include <errno.h>
#include <math.h>

/*
 * A pair of counters that are out of step spans at least one whole gap between softirqs. Scaled, it fills most of the
 * time to the next pair. Pairs that started in step can do so too, but never many times over.
 */
#define SUSPECT_OCCUPANCY 0.6
#define IMPOSSIBLE_OCCUPANCY 10

/* With more long pairs than this, they are the usual tail and not stalls. */
#define MAX_STALLS 4
#define STALL_TIMES_MEDIAN 50
#define MATERIAL_STALL_SHARE 0.25

#define MIN_SHORT_THREADS 8
#define MATERIAL_UNSEEN_SHARE 0.1

struct counter {
    uint64_t key;
    uint64_t last_entry_time;
    struct array occupancies;
    struct overlap overlap;
};

bool family_has_true_pairs(const struct family *family)
{
    const struct event_info *entry = family->thinned_entry;
    const struct event_info *exit = family->thinned_exit;
    return entry && exit && entry->period && exit->period &&
           (entry->period == exit->period || entry->period == 1 || exit->period == 1);
}

static bool thins_both_ends(const struct pairs *pairs)
{
    return pairs->family->thinned_entry->period == pairs->family->thinned_exit->period;
}

/* perf enables a counter while it runs on that counter's CPU, so the recorded thread cannot be in a softirq there. */
bool pairs_start_in_step(const struct pairs *pairs)
{
    size_t group = pairs->family->thinned_entry->group;
    bool is_grouped = group && group == pairs->family->thinned_exit->group;
    return !thins_both_ends(pairs) || threads_scope(pairs->full_pairer->tracker) == OFFCPU_SCOPE_THREAD_ON_CPU ||
           (is_grouped && threads_scope(pairs->full_pairer->tracker) != OFFCPU_SCOPE_THREAD);
}

static uint64_t counter_key(const struct pairs *pairs, const struct offcpu_place *place)
{
    bool is_per_cpu = threads_scope(pairs->full_pairer->tracker) == OFFCPU_SCOPE_CPU ||
                      threads_scope(pairs->full_pairer->tracker) == OFFCPU_SCOPE_UNKNOWN;
    return is_per_cpu ? place->cpu : (uint32_t)place->tid;
}

static void note_occupancy(struct pairs *pairs, const struct interval *interval)
{
    const struct offcpu_place *place = &interval->place;
    struct counter *counter = TABLE_OBTAIN(&pairs->counters, struct counter, &(uint64_t){counter_key(pairs, place)});
    if (!counter) {
        pairs->out_of_memory = true;
        return;
    }
    if (counter->last_entry_time && place->time > counter->last_entry_time) {
        double scaled_ns = (double)interval->net_ns * (double)pairs->period;
        pairs->out_of_memory |=
            !values_add(&counter->occupancies, scaled_ns / (double)(place->time - counter->last_entry_time));
    }
    pairs->paired_counter_count += !counter->last_entry_time;
    counter->last_entry_time = place->time;
}

static void on_paired(void *context, const struct interval *interval)
{
    struct pairs *pairs = context;
    const struct event *entry = &interval->entry;
    if (entry->info->family != pairs->family)
        return;

    unsigned vector = (unsigned)entry->subject;
    struct sampled_thread *thread = pairs->thread;
    uint64_t start = sampled_time_start(thread, thread->last_pair_time, entry->place.time);
    thread->last_pair_time = interval->end;
    if (thread->last_measured_exit >= entry->place.time || pairer_is_inside(pairs->full_pairer, pairs->event)) {
        pairs->estimate.vectors[vector].count -= (double)entry->info->period;
        return;
    }

    note_occupancy(pairs, interval);
    bool has_only_entry_stack = entry->info->has_stack && !pairs->event->info->has_stack;
    struct draw *draw =
        estimate_add_draw(&pairs->estimate, has_only_entry_stack ? entry : pairs->event, thread, vector);
    if (!draw) {
        pairs->out_of_memory = true;
        return;
    }
    draw->planned.span.origin = context_of(pairs->event).origin;
    draw->planned.span.place = interval->place;
    draw->planned.span.place.time = start;
    draw->planned.span.delays_thread = interval->delays_thread;
    draw->count = (double)pairs->period;
    draw->ns = (double)interval->net_ns * draw->count;
    pairs->pair_count++;
    pairs->sample_cost_ns[vector] += (double)interval->sample_cost_ns * draw->count;
}

void pairs_init(struct pairs *pairs, const struct family *family, const struct pairer *full_pairer)
{
    const struct event_info *entry = family->thinned_entry;
    *pairs = (struct pairs){
        .family = family,
        .full_pairer = full_pairer,
        .period = entry->period > 1 ? entry->period : family->thinned_exit->period,
    };
    pairs->pairer =
        (struct pairer){.tracker = full_pairer->tracker, .observer = {.context = pairs, .paired = on_paired}};
}

void pairs_deinit(struct pairs *pairs)
{
    array_deinit(&pairs->estimate.draws);
    pairer_deinit(&pairs->pairer);
    TABLE_FOR_EACH (struct counter, counter, &pairs->counters)
        array_deinit(&counter->occupancies);
    table_deinit(&pairs->counters);
}

static void count_flood(struct pairs *pairs, const struct event *entry)
{
    struct counter *counter =
        TABLE_OBTAIN(&pairs->counters, struct counter, &(uint64_t){counter_key(pairs, &entry->place)});
    uint64_t period = entry->info->period;
    if (!counter) {
        pairs->out_of_memory = true;
    } else if (entry->info == pairs->family->thinned_entry) {
        counter->overlap.thinned_count += period;
    } else if (entry->type == EVENT_ENTRY) {
        counter->overlap.full_count++;
    } else if (period > 1) {
        if (overlap_ran_alone(&counter->overlap))
            pairs->estimate.flaws |= FLAW_ONLY_COUNTED;
        pairs->only_counted[entry->subject] += (double)overlap_settle(&counter->overlap, period);
    }
}

/* This pairer pairs the thinned softirq events. It gets hardirqs and switches too, to find net times. */
int pairs_event(struct pairs *pairs, const struct event *event, struct sampled_thread *thread)
{
    const struct family *family = pairs->family;
    struct event thinned = *event;
    if (event->info && event->info->family == family && event->type != EVENT_BAD_PAYLOAD) {
        if (event->type == EVENT_EXIT)
            thread->last_measured_exit = event->place.time;
        if (event->info == family->thinned_entry)
            thinned.type = EVENT_ENTRY;
        else if (event->info == family->thinned_exit)
            thinned.type = EVENT_EXIT;
        else if (event->info->calibrates == family->thinned_entry)
            thinned.type = EVENT_CALIBRATION;
        else
            thinned.type = EVENT_OTHER;
        if (pairs->is_adaptive && event->info->role == ROLE_ENTRY && thinned.type != EVENT_CALIBRATION)
            count_flood(pairs, event);
        if (thinned.type == EVENT_ENTRY)
            pairs->estimate.vectors[event->subject].count += (double)event->info->period;
    }

    pairs->loss_count += event->type == EVENT_LOST;
    pairs->event = &thinned;
    pairs->thread = thread;
    int failure = pairer_event(&pairs->pairer, &thinned);
    pairs->event = NULL;
    return failure || pairs->out_of_memory ? -ENOMEM : 0;
}

static void check_in_step(struct pairs *pairs)
{
    if (!thins_both_ends(pairs))
        return;
    /* In step, only a loss separates an exit from its entry. The allowance is for records that came out of order. */
    if (pairs->pairer.quality[OFFCPU_MISSING_ENTRY] > pairs->loss_count + pairs->pairer.quality[OFFCPU_OUT_OF_ORDER] +
                                                          pairs->pairer.quality[OFFCPU_UNSEEN_SWITCH] +
                                                          pairs->pairer.quality[OFFCPU_LOST_INSIDE])
        pairs->estimate.flaws |= FLAW_OUT_OF_STEP;
    double limit = pairs_start_in_step(pairs) ? IMPOSSIBLE_OCCUPANCY : SUSPECT_OCCUPANCY;
    TABLE_FOR_EACH (struct counter, counter, &pairs->counters) {
        values_sort(&counter->occupancies);
        if (counter->occupancies.count > 2 && values_quantile(&counter->occupancies, 0.5) > limit)
            pairs->estimate.flaws |= FLAW_OUT_OF_STEP;
    }
}

static double median_of(struct pairs *pairs, unsigned vector)
{
    struct array values = {0};
    ARRAY_FOR_EACH (struct draw, draw, &pairs->estimate.draws) {
        if (draw->vector == vector)
            pairs->out_of_memory |= !values_add(&values, draw->ns);
    }
    values_sort(&values);
    double median = values_quantile(&values, 0.5);
    array_deinit(&values);
    return median;
}

/* Count a stall once. The other softirqs that its pair stands for get the mean time. */
static void count_stalls_once(struct pairs *pairs, unsigned vector, double median_ns)
{
    struct tally stalls = {0};
    struct tally rest = {0};
    ARRAY_FOR_EACH (struct draw, draw, &pairs->estimate.draws) {
        if (draw->vector == vector)
            tally_add(draw->ns > STALL_TIMES_MEDIAN * median_ns ? &stalls : &rest, draw->ns);
    }
    if (stalls.count > MAX_STALLS || stalls.sum <= MATERIAL_STALL_SHARE * rest.sum)
        return;

    ARRAY_FOR_EACH (struct draw, draw, &pairs->estimate.draws) {
        if (draw->vector == vector && draw->ns > STALL_TIMES_MEDIAN * median_ns) {
            double corrected_ns = (draw->ns + tally_mean(&rest) * (draw->count - 1)) / draw->count;
            pairs->stalled_ns[vector] += draw->ns - corrected_ns;
            pairs->stall_count++;
            draw->ns = corrected_ns;
        }
    }
}

static void sum_up(struct pairs *pairs, unsigned vector)
{
    struct tally tally = {0};
    ARRAY_FOR_EACH (struct draw, draw, &pairs->estimate.draws) {
        if (draw->vector == vector)
            tally_add(&tally, draw->ns);
    }

    /* Each counter ends with up to a period of softirqs that no pair stands for. */
    double draws = (double)pairs->pair_count;
    double remainders_ns = (double)pairs->paired_counter_count * tally.sum / fmax(draws, 1);
    struct vector_estimate *estimate = &pairs->estimate.vectors[vector];
    estimate->total_ns = tally.sum;
    estimate->error_ns = (tally_bound(&tally, draws) + remainders_ns) * sqrt(1 - 1 / (double)pairs->period);
    estimate->lacks_time = tally.count == 0 && estimate->count > 0 && !family_is_pairable(pairs->family);
}

/* An exiting thread leaves about N/2 softirqs unsampled. */
static void check_short_threads(struct pairs *pairs, uint64_t short_threads, uint64_t measured_count)
{
    double seen = (double)pairs->pair_count * (double)pairs->period + (double)measured_count;
    double unseen = (double)short_threads * (double)(pairs->period - 1) / 2;
    if (threads_scope(pairs->full_pairer->tracker) == OFFCPU_SCOPE_CPU)
        return;
    if (short_threads >= MIN_SHORT_THREADS && unseen > MATERIAL_UNSEEN_SHARE * seen)
        pairs->estimate.flaws |= FLAW_SHORT_THREADS | (unseen > seen ? FLAW_MOSTLY_UNSEEN : 0);
    else if (pairs->pair_count)
        estimate_widen(&pairs->estimate, unseen / ((double)pairs->pair_count * (double)pairs->period));
}

/*
 * perf starts with every event enabled, so the counting event can fire once or twice beside the finer ones. Such a
 * sample may also be all that a very short flood left. It then hides up to a period on either side.
 */
static void check_only_counted(struct pairs *pairs, uint64_t measured_count)
{
    struct estimate *estimate = &pairs->estimate;
    double hidden = 0;
    for (unsigned vector = 0; vector < OTHER_VECTOR; vector++)
        hidden += 2 * pairs->only_counted[vector];
    double scaled = (double)pairs->pair_count * (double)pairs->period;
    if (pairs->pair_count && hidden > MATERIAL_UNSEEN_SHARE * (scaled + (double)measured_count))
        estimate->flaws |= FLAW_ONLY_COUNTED;

    if (estimate->flaws & FLAW_ONLY_COUNTED) {
        for (unsigned vector = 0; vector < OTHER_VECTOR; vector++)
            estimate->vectors[vector].count += pairs->only_counted[vector];
    } else if (pairs->pair_count) {
        estimate_widen(estimate, hidden / scaled);
    }
}

int pairs_finish(struct pairs *pairs, struct sampled_threads *threads, uint64_t short_threads, uint64_t measured_count)
{
    struct estimate *estimate = &pairs->estimate;
    check_in_step(pairs);
    for (unsigned vector = 0; vector < OTHER_VECTOR; vector++) {
        count_stalls_once(pairs, vector, median_of(pairs, vector));
        sum_up(pairs, vector);
    }
    check_only_counted(pairs, measured_count);
    check_short_threads(pairs, short_threads, measured_count);
    if (pairs->stall_count)
        estimate->flaws |= FLAW_STALLS;

    /* Only the sampled softirqs include the cost of the entry's sample, and scaling multiplies it. */
    const struct event_info *entry = pairs->family->thinned_entry;
    double mean_ns = estimate_total_ns(estimate) / fmax(1, (double)pairs->pair_count * (double)pairs->period);
    if (pairs->pair_count && entry->period > 1 && entry->has_stack)
        estimate->flaws |= FLAW_STACK_ON_ENTRY;
    else if (pairs->pair_count && entry->period > 1 && !entry->calibration_count && mean_ns < SHORT_SOFTIRQ_NS)
        estimate->flaws |= FLAW_SAMPLE_COST;
    return pairs->out_of_memory ? -ENOMEM : estimate_check_run_time(estimate, threads);
}
