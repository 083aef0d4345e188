#include "scale/clock.h"

#include <errno.h>
#include <math.h>

#define SHORT_THREAD_NS 20000000
#define MAX_UNSAMPLED 1024
#define MAX_CALIBRATIONS 100000
#define MIN_SAMPLES 10

#define MATERIAL_UNSAMPLED_SHARE 0.1
#define MIN_SAMPLED_SHARE 0.2
/* Samples come at fixed times after a thread's start, and miss its set-up and its exit. */
#define SHORT_THREAD_ALLOWANCE 0.15

/* With zero samples, the 95% upper bound is three. */
#define UNSEEN_SAMPLES 3

void clock_init(struct clock *clock, const struct catalog *catalog, const struct pairer *full_pairer,
                const struct rows *rows)
{
    const struct family *family = catalog_softirqs(catalog);
    *clock = (struct clock){
        .info = catalog->clock,
        .has_measured = family && family_is_pairable(family),
        .full_pairer = full_pairer,
        .rows = rows,
    };
}

static bool is_young(const struct clock *clock, const struct sampled_thread *thread, uint64_t now)
{
    return threads_scope(clock->full_pairer->tracker) != OFFCPU_SCOPE_CPU && thread->tracked->first_run.time &&
           thread_run_ns(clock->full_pairer->tracker, thread->tracked, now) < SHORT_THREAD_NS;
}

static bool was_short(const struct clock *clock, const struct sampled_thread *thread)
{
    return thread->tracked->ended_at && is_young(clock, thread, thread->tracked->ended_at);
}

static int calibrate(struct clock *clock, const struct event *event, const struct sampled_thread *thread)
{
    if (!clock->info->counts_cycles || !thread->last_clock_time || event->tid <= 0 || !event->cost)
        return 0;
    double ran_ns = fmax(0, (double)thread_run_ns(clock->full_pairer->tracker, thread->tracked, event->place.time) -
                                (double)thread->ran_at_last_clock);
    clock->calibration_ns += ran_ns;
    clock->calibration_cycles += (double)event->cost;
    bool has_enough = clock->ns_per_cycle.count == MAX_CALIBRATIONS;
    return has_enough || values_add(&clock->ns_per_cycle, ran_ns / (double)event->cost) ? 0 : -ENOMEM;
}

static struct draw *add_draw(struct clock *clock, const struct event *event, struct sampled_thread *thread,
                             const struct context *context)
{
    unsigned vector = context->vector < OTHER_VECTOR ? (unsigned)context->vector : OTHER_VECTOR;
    struct draw *draw = estimate_add_draw(&clock->estimate, event, thread, vector);
    if (draw) {
        draw->planned.span.origin = context->origin;
        draw->planned.skipped_frames = (uint32_t)context->inner_frames;
        draw->planned.span.delays_thread = context->origin != ORIGIN_DAEMON && event_delays_thread(event);
    }
    return draw;
}

/* `context` is NULL unless the sample counts as softirq time. */
static int represent_siblings(struct clock *clock, const struct event *event, const struct context *context)
{
    struct sampled_thread **unsampled = clock->unsampled.items;
    size_t kept = 0;
    for (size_t i = 0; i < clock->unsampled.count; i++) {
        struct sampled_thread *sibling = unsampled[i];
        if (event->place.time - sibling->tracked->first_run.time > MAX_LOOKBACK_NS)
            continue;
        if (sibling->tracked->first_run.pid != event->place.pid) {
            unsampled[kept++] = sibling;
            continue;
        }
        clock->represented_ns +=
            (double)thread_run_ns(clock->full_pairer->tracker, sibling->tracked, sibling->tracked->ended_at);
        struct draw *draw = context ? add_draw(clock, event, sibling, context) : NULL;
        if (draw)
            draw->planned.span.place = sibling->tracked->first_run;
        else if (context)
            return -ENOMEM;
    }
    clock->unsampled.count = kept;
    return 0;
}

static int take_sample(struct clock *clock, const struct event *event, struct sampled_thread *thread)
{
    const struct context context = pairer_context(clock->full_pairer, clock->rows, event);
    clock->sample_count++;
    clock->cost += (double)event->cost;
    if (event->record->kernel_frame_count)
        ++*(context.type == CONTEXT_UNNAMED ? &clock->unnamed_count : &clock->named_count);

    /* Tracepoints do not cover the kernel's loop between handlers, so beside them it is left out. */
    bool counts = context.type == CONTEXT_SOFTIRQ && !context.is_in_perf &&
                  (!clock->has_measured || context.vector != UNKNOWN_VECTOR);
    const struct event *entry = counts && clock->has_measured ? pairer_open_softirq(clock->full_pairer, event) : NULL;
    if (entry) {
        tally_add(&clock->measured[entry->subject], (double)event->cost);
        counts = false;
    }
    if (counts) {
        struct draw *draw = add_draw(clock, event, thread, &context);
        if (!draw)
            return -ENOMEM;
        draw->planned.span.place.time = sampled_time_start(thread, thread->last_clock_time, event->place.time);
        draw->ns = (double)event->cost;
        clock->unmeasured_counts[draw->vector]++;
    }
    if (calibrate(clock, event, thread) ||
        (is_young(clock, thread, event->place.time) && represent_siblings(clock, event, counts ? &context : NULL)))
        return -ENOMEM;

    thread->last_clock_time = event->place.time;
    thread->ran_at_last_clock = thread_run_ns(clock->full_pairer->tracker, thread->tracked, event->place.time);
    thread->clock_samples++;
    thread->clock_cost += (double)event->cost;
    return 0;
}

int clock_event(struct clock *clock, const struct event *event, struct sampled_thread *thread)
{
    if (event->info && event->info->role == ROLE_CLOCK)
        return take_sample(clock, event, thread);
    if (event->type != EVENT_THREAD_END || thread->tracked->ended_at != event->place.time || thread->clock_samples ||
        !was_short(clock, thread) || clock->unsampled.count == MAX_UNSAMPLED)
        return 0;
    struct sampled_thread **waiting = array_append(&clock->unsampled, sizeof(struct sampled_thread *));
    if (!waiting)
        return -ENOMEM;
    *waiting = thread;
    return 0;
}

double clock_sampled_ns(const struct clock *clock)
{
    return clock->ns_per_cost * clock->cost;
}

static double period_ns(const struct clock *clock)
{
    return clock_sampled_ns(clock) / fmax(1, (double)clock->sample_count);
}

double clock_bound_ns(const struct clock *clock, double sample_count)
{
    return (Z_95 * sqrt(sample_count) + UNSEEN_SAMPLES) * period_ns(clock);
}

/* Without switch records, the shortest stretches between samples are taken to be free of waits. */
static void choose_unit(struct clock *clock, const struct sampled_threads *threads)
{
    clock->ns_per_cost = 1;
    if (!clock->info->counts_cycles)
        return;
    values_sort(&clock->ns_per_cycle);
    if (threads->tracker->has_switch_records) {
        clock->ns_per_cost = clock->calibration_ns / fmax(1, clock->calibration_cycles);
    } else {
        clock->ns_per_cost = values_quantile(&clock->ns_per_cycle, 0.1);
        clock->estimate.flaws |= FLAW_GUESSED_RUN_TIME;
    }
    if (clock->ns_per_cycle.count < MIN_SAMPLES || clock->ns_per_cost <= 0)
        clock->estimate.flaws |= FLAW_NO_EVIDENCE;
}

/* Without switch records, a thread that lived longer than its samples allow has waited, for an unknown time. */
static double short_run_ns(const struct clock *clock, const struct sampled_thread *thread,
                           const struct sampled_threads *threads)
{
    double ran_ns = (double)thread_run_ns(clock->full_pairer->tracker, thread->tracked, thread->tracked->ended_at);
    double sampled_ns = thread->clock_cost * clock->ns_per_cost;
    return threads->tracker->has_switch_records || ran_ns <= sampled_ns + period_ns(clock)
               ? ran_ns
               : sampled_ns + period_ns(clock) / 2;
}

/* Returns whether short-lived threads are to be corrected for. */
static bool check_short_threads(struct clock *clock, const struct sampled_threads *threads)
{
    double unsampled_ns = 0;
    double unrepresented_ns = -clock->represented_ns;
    TABLE_FOR_EACH (const struct sampled_thread, thread, &threads->by_index) {
        if (was_short(clock, thread)) {
            unsampled_ns += short_run_ns(clock, thread, threads) - thread->clock_cost * clock->ns_per_cost;
            unrepresented_ns += thread->clock_samples ? 0 : short_run_ns(clock, thread, threads);
        }
    }
    double sampled_ns = clock_sampled_ns(clock);
    double ran_ns = sampled_ns + fmax(0, unsampled_ns);
    clock->sampled_share = ran_ns > 0 ? sampled_ns / ran_ns : 0;
    if (unsampled_ns <= MATERIAL_UNSAMPLED_SHARE * ran_ns)
        return false;

    clock->estimate.flaws |= FLAW_EXTRAPOLATED;
    if (clock->sampled_share < MIN_SAMPLED_SHARE)
        clock->estimate.flaws |= FLAW_SHORT_THREADS | FLAW_MOSTLY_UNSEEN;
    else if (unrepresented_ns > MATERIAL_UNSAMPLED_SHARE * ran_ns)
        clock->estimate.flaws |= FLAW_SHORT_THREADS;
    if (!threads->tracker->has_switch_records)
        clock->estimate.flaws |= FLAW_GUESSED_RUN_TIME;
    return true;
}

static void weigh_samples(struct clock *clock, const struct sampled_threads *threads, bool corrects)
{
    double squares[VECTOR_SLOTS] = {0};
    double sample_ns = 0;
    size_t next_index = 0;
    ARRAY_FOR_EACH (struct draw, draw, &clock->estimate.draws) {
        struct vector_estimate *estimate = &clock->estimate.vectors[draw->vector];
        draw->ns *= clock->ns_per_cost;
        if (corrects && was_short(clock, draw->thread)) {
            double seen_ns = draw->ns;
            draw->ns = short_run_ns(clock, draw->thread, threads) / fmax(1, (double)draw->thread->clock_samples);
            estimate->error_ns += SHORT_THREAD_ALLOWANCE * draw->ns +
                                  (threads->tracker->has_switch_records ? 0 : fmax(0, draw->ns - seen_ns));
        }
        estimate->total_ns += draw->ns;

        /* The draws of one sample are not independent, so they are squared together. */
        sample_ns += draw->ns;
        const struct draw *next = estimate_at(&clock->estimate, ++next_index);
        if (!next || next->planned.ordinal != draw->planned.ordinal) {
            squares[draw->vector] += sample_ns * sample_ns;
            sample_ns = 0;
        }
    }
    for (unsigned vector = 0; vector < VECTOR_SLOTS; vector++) {
        if (squares[vector] > 0)
            clock->estimate.vectors[vector].error_ns += Z_95 * sqrt(squares[vector]) + clock_bound_ns(clock, 0);
    }
}

int clock_finish(struct clock *clock, struct sampled_threads *threads)
{
    if (clock->unnamed_count > clock->named_count)
        clock->estimate.flaws |= FLAW_NO_SYMBOLS;
    else if (clock->named_count < MIN_SAMPLES || clock->cost <= 0)
        clock->estimate.flaws |= FLAW_NO_EVIDENCE;
    choose_unit(clock, threads);
    bool corrects = check_short_threads(clock, threads);
    weigh_samples(clock, threads, corrects);
    if (!corrects && clock->sampled_share > 0)
        estimate_widen(&clock->estimate, 1 / clock->sampled_share - 1);
    return estimate_check_run_time(&clock->estimate, threads);
}
