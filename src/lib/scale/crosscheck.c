#include "scale/crosscheck.h"

#include <math.h>

#define BIASES (FLAW_STACK_ON_ENTRY | FLAW_SHORT_THREADS | FLAW_OPEN_PERIOD)

/* The two do not see quite the same time: a clock is blind while interrupts are off, and a tracepoint has its cost. */
#define METHOD_TOLERANCE 0.1
/* A clock with a handful of samples is no better than a biased figure. */
#define MAX_PRECISE_ERROR 0.5
/* Writing the entry's sample takes about a microsecond, which is a fifth of this. */
#define VERY_SHORT_SOFTIRQ_NS 5000
/* A sample can fall between the moments at which perf enables the clock and the tracepoints. */
#define MIN_UNREPORTED_SAMPLES 3
#define MATERIAL_UNREPORTED_SHARE 0.05

bool has_usable_clock(const struct scaler *scaler)
{
    return scaler->uses_clock && !(scaler->clock.estimate.flaws & FATAL_FLAWS);
}

static bool clock_disputes(const struct clock *clock, double ns, double error_ns, double clock_ns,
                           double clock_error_ns)
{
    if (ns > clock_ns && clock->estimate.flaws & UNDERCOUNTS)
        return false;
    return fabs(ns - clock_ns) > error_ns + clock_error_ns + METHOD_TOLERANCE * fmax(ns, clock_ns);
}

static const struct offcpu_row *row_of(const struct rows *rows, unsigned vector)
{
    return rows_find(rows, OFFCPU_SOFTIRQ, context_vector_name(vector));
}

/* Without a clock to tell, the way of recording does. */
static bool must_be_inflated(const struct scaler *scaler, const struct offcpu_row *row)
{
    const struct event_info *entry = scaler->family->entry;
    uint64_t mean_ns = row->total_ns / row->count;
    return !entry->calibration_count && scaler->has_costly_samples &&
           mean_ns < (entry->has_stack ? SHORT_SOFTIRQ_NS : VERY_SHORT_SOFTIRQ_NS);
}

void check_measured_against_clock(struct scaler *scaler, const struct rows *rows)
{
    const struct clock *clock = &scaler->clock;
    double sample_count = 0;
    for (unsigned vector = 0; vector < OTHER_VECTOR; vector++) {
        scaler->clock_in_measured_ns += clock->measured[vector].sum * clock->ns_per_cost;
        sample_count += clock->measured[vector].count;

        const struct offcpu_row *row = row_of(rows, vector);
        if (!row || !row->count)
            continue;
        double ns = (double)row->total_ns;
        double clock_ns = clock->measured[vector].sum * clock->ns_per_cost;
        double error_ns = has_usable_clock(scaler) ? clock_bound_ns(clock, clock->measured[vector].count) : INFINITY;
        bool is_disputed = ns > clock_ns && clock_disputes(clock, ns, 0, clock_ns, error_ns);
        bool is_confirmed = error_ns < MAX_PRECISE_ERROR * clock_ns && fabs(ns - clock_ns) <= error_ns;
        if (is_disputed || (!is_confirmed && must_be_inflated(scaler, row)))
            details_of_row(row)->bias = BIAS_INFLATED;
    }
    scaler->clock_disputes_measured =
        has_usable_clock(scaler) && clock_disputes(clock, scaler->measured_ns, 0, scaler->clock_in_measured_ns,
                                                   clock_bound_ns(clock, sample_count));
}

unsigned find_unreported_vectors(const struct scaler *scaler, const struct rows *rows)
{
    unsigned vectors = 0;
    for (unsigned vector = 0; vector < OTHER_VECTOR; vector++) {
        const struct offcpu_row *row = row_of(rows, vector);
        double count = (double)scaler->clock.unmeasured_counts[vector];
        if (count >= (row && row->count ? MIN_UNREPORTED_SAMPLES : 1) &&
            count > MATERIAL_UNREPORTED_SHARE * scaler->clock.measured[vector].count)
            vectors |= 1U << vector;
    }
    return vectors;
}

static double relative_error(const struct estimate *estimate)
{
    double total_ns = estimate_total_ns(estimate);
    return total_ns > 0 ? estimate_error_ns(estimate) / total_ns : INFINITY;
}

bool check_events_against_clock(struct scaler *scaler)
{
    struct estimate *events = scaler->of_events;
    const struct estimate *clock = &scaler->clock.estimate;
    double clock_error_ns = fmax(estimate_error_ns(clock), clock_bound_ns(&scaler->clock, 0));
    if (clock_disputes(&scaler->clock, estimate_total_ns(events), estimate_error_ns(events), estimate_total_ns(clock),
                       clock_error_ns))
        events->flaws |= FLAW_DISAGREES;

    bool clock_is_precise = relative_error(clock) < MAX_PRECISE_ERROR && !(clock->flaws & UNDERCOUNTS);
    if (events->flaws & FLAW_DISAGREES ||
        (clock_is_precise && events->flaws & (BIASES | FLAW_SAMPLE_COST | FLAW_INTERPOLATED)))
        return false;
    return !scaler->uses_ordinals || relative_error(events) <= relative_error(clock);
}

static bool clock_covers(const struct scaler *scaler, unsigned vector)
{
    const struct vector_estimate *clock = &scaler->clock.estimate.vectors[vector];
    return has_usable_clock(scaler) && !(scaler->clock.estimate.flaws & (UNDERCOUNTS | FLAW_EXTRAPOLATED)) &&
           clock->error_ns < MAX_PRECISE_ERROR * clock->total_ns;
}

/*
 * Pairs miss rare long softirqs, and a sampled softirq finds the caches colder than the others do. A clock has neither
 * fault, so the bound reaches the far end of the clock's. Without one, it keeps all that was taken off the pairs: their
 * stalls, and the cost of their samples, whose effect on the caches is taken to be no larger than that cost itself.
 */
void widen_bounds_of_pairs(struct scaler *scaler)
{
    struct pairs *pairs = &scaler->pairs;
    for (unsigned vector = 0; vector < OTHER_VECTOR; vector++) {
        struct vector_estimate *estimate = &pairs->estimate.vectors[vector];
        const struct vector_estimate *clock = &scaler->clock.estimate.vectors[vector];
        if (clock_covers(scaler, vector))
            estimate->error_ns = fmax(estimate->error_ns, fabs(clock->total_ns - estimate->total_ns) + clock->error_ns);
        else
            estimate->error_ns += pairs->stalled_ns[vector] + pairs->sample_cost_ns[vector];
    }
}

enum bias bias_of_estimate(const struct scaler *scaler, unsigned vector)
{
    unsigned flaws = scaler->chosen->flaws;
    if (scaler->chosen == &scaler->clock.estimate)
        return flaws & FLAW_EXTRAPOLATED ? BIAS_SHORT_THREADS : BIAS_NONE;
    if (flaws & (FLAW_STACK_ON_ENTRY | FLAW_SAMPLE_COST))
        return BIAS_INFLATED;
    return clock_covers(scaler, vector) ? BIAS_NONE : BIAS_RARE_LONG;
}
