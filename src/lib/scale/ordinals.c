#include "scale/ordinals.h"

#include "scale/chains.h"

#include <errno.h>
#include <math.h>

#define MIN_INTERPOLATED 30
#define MIN_TRUE_PAIRS 3

/* What the median of uneven durations, and the cost of the samples, can be off by. */
#define INTERPOLATION_ALLOWANCE 0.4
/* The few true pairs come mostly from quiet times, and each holds the cost of a sample. */
#define TRUE_PAIR_ALLOWANCE 0.4

#define MATERIAL_SHARE 0.1

/* Of the softirqs whose own ends were not both sampled. */
struct duration {
    double ns;
    double error_ns; /* infinite if nothing is known */
    bool is_interpolated;
    double sample_count;
};

void ordinals_init(struct ordinals *ordinals, const struct family *family)
{
    const struct event_info *entry = family->thinned_entry;
    const struct event_info *exit = family->thinned_exit;
    bool prefers_entry = !exit || (entry && entry->has_stack && !exit->has_stack);
    *ordinals = (struct ordinals){.family = family, .charged_end = prefers_entry ? entry : exit};
}

int ordinals_event(struct ordinals *ordinals, const struct event *event, struct sampled_thread *thread)
{
    if (event->type == EVENT_LOST && !ordinals->first_loss)
        ordinals->first_loss = event->ordinal;
    const struct family *family = ordinals->family;
    if (event->type != EVENT_UNPAIRABLE ||
        (event->info != family->thinned_entry && event->info != family->thinned_exit))
        return 0;

    struct mark *mark = array_append(&ordinals->marks, sizeof(*mark));
    if (!mark)
        return -ENOMEM;
    *mark = (struct mark){
        .record = event->ordinal,
        .time = event->place.time,
        .tid = event->tid,
        .cpu = event->place.cpu,
        .vector = (uint8_t)event->subject,
        .is_exit = event->info->role == ROLE_EXIT,
        .counts_back = event->info->period != 0,
        .period = fmax(1, (double)event->cost),
        .draw = NO_DRAW,
    };
    if (event->info != ordinals->charged_end)
        return 0;

    /* Without its period, a sample of a frequency says nothing. */
    if (!event->cost)
        ordinals->estimate.flaws |= FLAW_NO_EVIDENCE | FLAW_MOSTLY_UNSEEN;
    mark->draw = ordinals->estimate.draws.count;
    struct draw *draw = estimate_add_draw(&ordinals->estimate, event, thread, mark->vector);
    if (!draw)
        return -ENOMEM;
    draw->planned.span.place.time = sampled_time_start(thread, thread->last_pair_time, event->place.time);
    draw->planned.span.origin = context_of(event).origin;
    draw->planned.span.delays_thread = event_delays_thread(event);
    thread->last_pair_time = event->place.time;
    return 0;
}

/* Sleeps ruin the mean. Each gap between samples gives two values, so half of them are independent. */
static struct duration interpolate(const struct chain_findings *findings, unsigned vector)
{
    const struct array *values = &findings->interpolated_ns[vector];
    const struct duration unknown = {.error_ns = INFINITY};
    if (values->count < MIN_INTERPOLATED)
        return unknown;

    double median_ns = values_quantile(values, 0.5);
    double reach = Z_95 / 2 / sqrt((double)values->count / 2);
    double error_ns =
        fmax(values_quantile(values, 0.5 + reach) - median_ns, median_ns - values_quantile(values, 0.5 - reach));
    /* A softirq cannot last longer than the distance between two, so then the counters are out of step. */
    if (median_ns <= error_ns || median_ns >= values_quantile(&findings->spacing_ns, 0.5))
        return unknown;
    /*
     * A period that settles on one value can lock onto a periodic load, and see only its short or its long softirqs.
     * Then all that is known is that their mean lies between 0 and their distance.
     */
    double settled_share = (double)findings->repeated_periods / (double)findings->spacing_ns.count;
    double locked_ns = fmax(median_ns, values_quantile(&findings->spacing_ns, 0.5) - median_ns);
    error_ns += (1 - settled_share) * INTERPOLATION_ALLOWANCE * median_ns + settled_share * locked_ns;
    return (struct duration){median_ns, error_ns, true, (double)values->count};
}

static bool is_charged(const struct mark *mark, unsigned vector)
{
    return mark->draw != NO_DRAW && mark->vector == vector && mark->weight > 0;
}

static double unmeasured_weight(const struct mark *mark)
{
    return mark->weight - (mark->true_ns >= 0);
}

/* Skip pairs of weight 1: they come from quiet periods. */
static struct duration average_true_pairs(const struct ordinals *ordinals, unsigned vector)
{
    struct tally tally = {0};
    ARRAY_FOR_EACH (const struct mark, mark, &ordinals->marks) {
        if (is_charged(mark, vector) && mark->true_ns >= 0 && mark->weight > 1)
            tally_add(&tally, mark->true_ns);
    }
    if (tally.count < MIN_TRUE_PAIRS)
        return (struct duration){.error_ns = INFINITY};
    double mean_ns = tally_mean(&tally);
    return (struct duration){mean_ns, tally_bound(&tally, tally.count) / tally.count + TRUE_PAIR_ALLOWANCE * mean_ns,
                             false, tally.count};
}

static double relative_error(struct duration duration)
{
    return duration.ns > 0 ? duration.error_ns / duration.ns : INFINITY;
}

static struct duration best_duration(const struct ordinals *ordinals, const struct chain_findings *findings,
                                     unsigned vector)
{
    struct duration interpolated = interpolate(findings, vector);
    struct duration paired = average_true_pairs(ordinals, vector);
    const struct event_info *entry = ordinals->family->thinned_entry;
    bool pairs_are_poor =
        (entry && entry->has_stack) || paired.sample_count < MATERIAL_SHARE * interpolated.sample_count;
    bool interpolates =
        isfinite(interpolated.error_ns) && (pairs_are_poor || relative_error(interpolated) <= relative_error(paired));
    return interpolates ? interpolated : paired;
}

static void estimate_vector(struct ordinals *ordinals, const struct chain_findings *findings, unsigned vector)
{
    struct duration duration = best_duration(ordinals, findings, vector);
    struct vector_estimate estimate = {0};
    struct tally unmeasured = {0};
    double draws = 0;
    double all_count = 0;
    ARRAY_FOR_EACH (const struct mark, mark, &ordinals->marks) {
        draws += mark->draw != NO_DRAW;
        all_count += mark->draw != NO_DRAW ? mark->weight : 0;
        if (!is_charged(mark, vector))
            continue;
        struct draw *draw = estimate_at(&ordinals->estimate, mark->draw);
        draw->count = mark->weight;
        draw->ns = fmax(0, mark->true_ns) + unmeasured_weight(mark) * duration.ns;
        estimate.count += draw->count;
        estimate.total_ns += draw->ns;
        tally_add(&unmeasured, unmeasured_weight(mark));
    }

    if (unmeasured.sum > 0 && isinf(duration.error_ns)) {
        estimate = (struct vector_estimate){.lacks_time = true, .count = estimate.count};
    } else if (unmeasured.sum > 0) {
        double open_count = findings->open_count * unmeasured.count / draws;
        estimate.error_ns = unmeasured.sum * duration.error_ns +
                            (Z_95 * tally_deviation(&unmeasured, draws) + open_count) * duration.ns;
    }
    ordinals->estimate.vectors[vector] = estimate;
    if (estimate.lacks_time || unmeasured.sum <= MATERIAL_SHARE * all_count)
        return;
    const struct event_info *entry = ordinals->family->thinned_entry;
    ordinals->estimate.flaws |= duration.is_interpolated ? FLAW_INTERPOLATED
                                : entry->has_stack       ? FLAW_STACK_ON_ENTRY
                                                         : FLAW_SAMPLE_COST;
}

/* Returns the share of the softirqs whose time is left in doubt, or a negative number when out of memory. */
static double estimate_keyed(struct ordinals *ordinals, const struct sampled_threads *threads, unsigned keying)
{
    struct estimate *estimate = &ordinals->estimate;
    estimate->flaws &= FLAW_NO_EVIDENCE | FLAW_MOSTLY_UNSEEN;
    ARRAY_FOR_EACH (struct draw, draw, &estimate->draws)
        draw->ns = draw->count = 0;

    struct chain_findings findings = {0};
    int failure = chains_link(&ordinals->marks, keying, ordinals->first_loss ? ordinals->first_loss : UINT64_MAX,
                              threads->tracker->end, &findings);
    double count = 0;
    double doubtful = 0;
    for (unsigned vector = 0; !failure && vector < OTHER_VECTOR; vector++) {
        estimate_vector(ordinals, &findings, vector);
        const struct vector_estimate *result = &estimate->vectors[vector];
        count += result->count;
        doubtful += result->count * (result->total_ns > 0 ? fmin(1, result->error_ns / result->total_ns) : 1);
    }
    if (findings.open_count > MATERIAL_SHARE * count)
        estimate->flaws |= FLAW_OPEN_PERIOD;
    chain_findings_deinit(&findings);
    return failure ? -1 : doubtful / fmax(1, count);
}

int ordinals_finish(struct ordinals *ordinals, struct sampled_threads *threads)
{
    enum offcpu_scope scope = threads_scope(threads->tracker);
    unsigned keying = scope == OFFCPU_SCOPE_THREAD ? BY_THREAD : BY_CPU;
    if (scope == OFFCPU_SCOPE_THREAD_ON_CPU || scope == OFFCPU_SCOPE_UNKNOWN) {
        /* At a switch between sibling threads, the kernel leaves the counters on the CPU. */
        double doubt_by_cpu = estimate_keyed(ordinals, threads, BY_CPU);
        if (doubt_by_cpu >= estimate_keyed(ordinals, threads, BY_CPU | BY_THREAD))
            keying |= BY_THREAD;
    }
    return estimate_keyed(ordinals, threads, keying) < 0 ? -ENOMEM
                                                         : estimate_check_run_time(&ordinals->estimate, threads);
}
