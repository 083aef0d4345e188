#include "scale/clock.h"

#include "scale/statistics.h"

#include <errno.h>
#include <math.h>

#define SHORT_LIFE_NS 20000000
#define MAX_UNSAMPLED 1024
#define MAX_CALIBRATIONS 100000
#define MIN_SAMPLES 10

#define MATERIAL_UNSAMPLED_SHARE 0.1
#define MIN_SAMPLED_SHARE 0.2
/* Samples come at fixed times after a thread's start, and miss its set-up and its exit. */
#define SHORT_LIFE_ALLOWANCE 0.15

/* Seeing none, there may be three. */
#define UNSEEN_SAMPLES 3

void clock_init(struct clock *clock, const struct catalog *catalog, const struct pairer *measurer)
{
    const struct family *family = catalog_softirqs(catalog);
    *clock = (struct clock){
        .source = catalog->clock,
        .has_measured = family && family_is_pairable(family),
        .measurer = measurer,
    };
}

void clock_deinit(struct clock *clock)
{
    estimate_deinit(&clock->estimate);
    array_deinit(&clock->unsampled);
    array_deinit(&clock->ns_per_cycle);
}

static bool is_young(const struct clock *clock, const struct life *life, uint64_t now)
{
    return clock->scope != OFFCPU_SCOPE_CPU && life->first_run.time && life_ran_ns(life, now) < SHORT_LIFE_NS;
}

static bool was_short(const struct clock *clock, const struct life *life)
{
    return life->ended_at && is_young(clock, life, life->ended_at);
}

static int calibrate(struct clock *clock, const struct step *step, const struct life *life)
{
    if (!clock->source->counts_cycles || !life->last_clock_time || step->tid <= 0 || !step->cost)
        return 0;
    double ran_ns = fmax(0, (double)life_ran_ns(life, step->place.time) - (double)life->ran_at_last_clock);
    clock->calibration_ns += ran_ns;
    clock->calibration_cycles += (double)step->cost;
    bool has_enough = clock->ns_per_cycle.count == MAX_CALIBRATIONS;
    return has_enough || values_add(&clock->ns_per_cycle, ran_ns / (double)step->cost) ? 0 : -ENOMEM;
}

static struct proposal *propose(struct clock *clock, const struct step *step, struct life *life,
                                const struct context *context)
{
    unsigned vector = context->vector < OTHER_VECTOR ? (unsigned)context->vector : OTHER_VECTOR;
    struct proposal *proposal = estimate_propose(&clock->estimate, step, life, vector);
    if (proposal) {
        proposal->planned.origin = context->origin;
        proposal->planned.skipped_frames = (uint32_t)context->inner_frames;
        proposal->planned.charge.delays_thread =
            context->origin != ORIGIN_DAEMON && pairer_delays_thread(clock->measurer, step);
    }
    return proposal;
}

/* `context` is NULL unless the sample counts as softirq time. */
static int represent_siblings(struct clock *clock, const struct step *step, const struct context *context)
{
    struct life **unsampled = clock->unsampled.items;
    size_t kept = 0;
    for (size_t i = 0; i < clock->unsampled.count; i++) {
        struct life *sibling = unsampled[i];
        if (step->place.time - sibling->first_run.time > MAX_LOOKBACK_NS)
            continue;
        if (sibling->first_run.pid != step->place.pid) {
            unsampled[kept++] = sibling;
            continue;
        }
        clock->represented_ns += (double)life_ran_ns(sibling, sibling->ended_at);
        struct proposal *proposal = context ? propose(clock, step, sibling, context) : NULL;
        if (proposal)
            proposal->planned.charge.place = sibling->first_run;
        else if (context)
            return -ENOMEM;
    }
    clock->unsampled.count = kept;
    return 0;
}

static int take_sample(struct clock *clock, const struct step *step, struct life *life)
{
    const struct context context = context_of(step->record);
    clock->sample_count++;
    clock->cost += (double)step->cost;
    if (step->record->kernel_frame_count)
        ++*(context.type == CONTEXT_UNNAMED ? &clock->unnamed_count : &clock->named_count);

    /* Beside tracepoints, the loop between their pairs is left out, as they leave it out. */
    bool counts = context.type == CONTEXT_SOFTIRQ && !context.is_in_perf &&
                  (!clock->has_measured || context.vector != UNKNOWN_VECTOR);
    if (counts && clock->has_measured && pairer_open_softirq(clock->measurer, step)) {
        clock->measured_cost += (double)step->cost;
        clock->measured_count++;
        counts = false;
    }
    if (counts) {
        struct proposal *proposal = propose(clock, step, life, &context);
        if (!proposal)
            return -ENOMEM;
        proposal->planned.charge.place.time = life_charge_start(life, life->last_clock_time, step->place.time);
        proposal->ns = (double)step->cost;
    }
    if (calibrate(clock, step, life) ||
        (is_young(clock, life, step->place.time) && represent_siblings(clock, step, counts ? &context : NULL)))
        return -ENOMEM;

    life->last_clock_time = step->place.time;
    life->ran_at_last_clock = life_ran_ns(life, step->place.time);
    life->clock_samples++;
    life->clock_cost += (double)step->cost;
    return 0;
}

int clock_step(struct clock *clock, const struct step *step, struct life *life)
{
    if (step->source && step->source->role == ROLE_CLOCK)
        return take_sample(clock, step, life);
    if (step->type != STEP_THREAD_END || life->ended_at != step->place.time || life->clock_samples ||
        !was_short(clock, life) || clock->unsampled.count == MAX_UNSAMPLED)
        return 0;
    struct life **waiting = array_append(&clock->unsampled, sizeof(struct life *));
    if (!waiting)
        return -ENOMEM;
    *waiting = life;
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
static void choose_unit(struct clock *clock, const struct lives *lives)
{
    clock->ns_per_cost = 1;
    if (!clock->source->counts_cycles)
        return;
    values_sort(&clock->ns_per_cycle);
    if (lives->has_switch_records) {
        clock->ns_per_cost = clock->calibration_ns / fmax(1, clock->calibration_cycles);
    } else {
        clock->ns_per_cost = values_quantile(&clock->ns_per_cycle, 0.1);
        clock->estimate.flaws |= FLAW_GUESSED_RUN_TIME;
    }
    if (clock->ns_per_cycle.count < MIN_SAMPLES || clock->ns_per_cost <= 0)
        clock->estimate.flaws |= FLAW_NO_EVIDENCE;
}

/* Without switch records, a thread that lived longer than its samples allow has waited, for an unknown time. */
static double short_run_ns(const struct clock *clock, const struct life *life, const struct lives *lives)
{
    double ran_ns = (double)life_ran_ns(life, life->ended_at);
    double sampled_ns = life->clock_cost * clock->ns_per_cost;
    return lives->has_switch_records || ran_ns <= sampled_ns + period_ns(clock) ? ran_ns
                                                                                : sampled_ns + period_ns(clock) / 2;
}

/* Returns whether short lives are to be corrected for. */
static bool check_short_lives(struct clock *clock, const struct lives *lives)
{
    double unsampled_ns = 0;
    double unrepresented_ns = -clock->represented_ns;
    for (const struct life *life = lives->newest; life; life = life->older) {
        if (was_short(clock, life)) {
            unsampled_ns += short_run_ns(clock, life, lives) - life->clock_cost * clock->ns_per_cost;
            unrepresented_ns += life->clock_samples ? 0 : short_run_ns(clock, life, lives);
        }
    }
    double sampled_ns = clock_sampled_ns(clock);
    double ran_ns = sampled_ns + fmax(0, unsampled_ns);
    clock->sampled_share = ran_ns > 0 ? sampled_ns / ran_ns : 0;
    if (unsampled_ns <= MATERIAL_UNSAMPLED_SHARE * ran_ns)
        return false;

    if (clock->sampled_share < MIN_SAMPLED_SHARE)
        clock->estimate.flaws |= FLAW_SHORT_THREADS | FLAW_MOSTLY_UNSEEN;
    else if (unrepresented_ns > MATERIAL_UNSAMPLED_SHARE * ran_ns)
        clock->estimate.flaws |= FLAW_SHORT_THREADS;
    if (!lives->has_switch_records)
        clock->estimate.flaws |= FLAW_GUESSED_RUN_TIME;
    return true;
}

static void weigh_samples(struct clock *clock, const struct lives *lives, bool corrects)
{
    double squares[VECTOR_SLOTS] = {0};
    double sample_ns = 0;
    struct proposal *proposal;
    for (size_t i = 0; (proposal = estimate_at(&clock->estimate, i)); i++) {
        struct vector_estimate *estimate = &clock->estimate.vectors[proposal->vector];
        proposal->ns *= clock->ns_per_cost;
        if (corrects && was_short(clock, proposal->life)) {
            double seen_ns = proposal->ns;
            proposal->ns = short_run_ns(clock, proposal->life, lives) / fmax(1, (double)proposal->life->clock_samples);
            estimate->error_ns +=
                SHORT_LIFE_ALLOWANCE * proposal->ns + (lives->has_switch_records ? 0 : fmax(0, proposal->ns - seen_ns));
        }
        estimate->total_ns += proposal->ns;

        /* The proposals of one sample are one draw. */
        sample_ns += proposal->ns;
        const struct proposal *next = estimate_at(&clock->estimate, i + 1);
        if (!next || next->planned.ordinal != proposal->planned.ordinal) {
            squares[proposal->vector] += sample_ns * sample_ns;
            sample_ns = 0;
        }
    }
    for (unsigned vector = 0; vector < VECTOR_SLOTS; vector++) {
        if (squares[vector] > 0)
            clock->estimate.vectors[vector].error_ns += Z_95 * sqrt(squares[vector]) + clock_bound_ns(clock, 0);
    }
}

int clock_finish(struct clock *clock, struct lives *lives)
{
    if (clock->unnamed_count > clock->named_count)
        clock->estimate.flaws |= FLAW_NO_SYMBOLS;
    else if (clock->named_count < MIN_SAMPLES || clock->cost <= 0)
        clock->estimate.flaws |= FLAW_NO_EVIDENCE;
    choose_unit(clock, lives);
    bool corrects = check_short_lives(clock, lives);
    weigh_samples(clock, lives, corrects);
    if (!corrects && clock->sampled_share > 0)
        estimate_widen(&clock->estimate, 1 / clock->sampled_share - 1);
    return estimate_check_run_time(&clock->estimate, lives);
}
