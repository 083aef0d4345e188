
#include "trace/tracepoints.h"
#include "trace/warnings.h"

#include <inttypes.h>
#include <math.h>

#define NS_PER_MS 1e6

#define OUT_OF_STEP_CAUSE                                                                                              \
    "the entry and exit counters seem to be out of step, which happens unless they are one {group} and not "           \
    "--per-thread"
#define ENTRY_STACK_CAUSE "each sampled softirq includes perf's slow work on the stack of its entry"
#define SAMPLE_COST_CAUSE "each sampled softirq includes the cost of its entry's sample"
#define SHORT_THREAD_CAUSE "short-lived threads end before their counters fire"

/* Completes "because ...". NULL if the tracepoints have no fault that is known. */
static const char *fault_of_events(const struct scaler *scaler)
{
    unsigned flaws = scaler->of_events->flaws;
    if (!scaler->family->entry || !scaler->family->exit)
        return scaler->family->entry ? "the recording has no irq:softirq_exit event"
                                     : "the recording has no irq:softirq_entry event";
    if (flaws & FLAW_SHORT_THREADS)
        return SHORT_THREAD_CAUSE;
    if (flaws & FLAW_ONLY_COUNTED)
        return "at its highest rates, record only counted them";
    if (flaws & FLAW_OUT_OF_STEP && flaws & FLAW_STACK_ON_ENTRY)
        return OUT_OF_STEP_CAUSE ", or because " ENTRY_STACK_CAUSE;
    if (flaws & FLAW_OUT_OF_STEP)
        return OUT_OF_STEP_CAUSE;
    if (flaws & FLAW_NO_EVIDENCE && scaler->uses_ordinals)
        return "entries and exits were thinned independently (-F), and too few of them can be matched";
    if (flaws & FLAW_NO_EVIDENCE)
        return "too few softirqs ran for a thinned pair to be sampled";
    if (flaws & FLAW_STACK_ON_ENTRY)
        return ENTRY_STACK_CAUSE;
    if (flaws & FLAW_EXCEEDS_RUN_TIME)
        return "scaled up, they would take longer than their threads ran";
    if (flaws & FLAW_SAMPLE_COST)
        return SAMPLE_COST_CAUSE;
    if (scaler->uses_ordinals)
        return "entries and exits were thinned independently (-F)";
    return NULL;
}

static const char *cure(const struct scaler *scaler)
{
    unsigned flaws = (scaler->of_events ? scaler->of_events->flaws : 0) | scaler->clock.estimate.flaws;
    return flaws & (FLAW_SHORT_THREADS | FLAW_ONLY_COUNTED) ? EXACT_COMMAND : RECORD_COMMAND;
}

static void explain_unusable_clock(const struct tracepoints *source)
{
    const struct scaler *scaler = &source->scaler;
    unsigned flaws = scaler->clock.estimate.flaws;
    if (flaws & FLAW_NO_SYMBOLS)
        messages_add(&source->pass->messages, OFFCPU_WARNING,
                     "The clock samples could give softirq time, but the recorded kernel's symbols are not at hand. "
                     "Name a copy of its /proc/kallsyms with --kallsyms.");
    else if (flaws & FLAW_MOSTLY_UNSEEN)
        messages_add(&source->pass->messages, OFFCPU_WARNING,
                     "The clock samples cover only %.0f%% of the time that the threads ran, because " SHORT_THREAD_CAUSE
                     ". Sample the clock faster, or record every softirq with: " EXACT_COMMAND,
                     100 * scaler->clock.sampled_share);
}

static void explain_refusal(const struct tracepoints *source)
{
    const struct scaler *scaler = &source->scaler;
    const char *fault = scaler->of_events ? fault_of_events(scaler) : NULL;
    if (fault && family_is_pairable(scaler->family))
        messages_add(&source->pass->messages, OFFCPU_WARNING,
                     "The totals are lower bounds: they leave out the times when the softirq events were thinned, "
                     "because %s. Record with: %s",
                     fault, cure(scaler));
    else if (fault)
        messages_add(&source->pass->messages, OFFCPU_WARNING,
                     "Softirq time is unknown and is not shown, because %s. Record with: %s", fault, cure(scaler));
    explain_unusable_clock(source);
}

static void explain_clock_flaws(const struct tracepoints *source)
{
    const struct clock *clock = &source->scaler.clock;
    unsigned flaws = clock->estimate.flaws;
    if (flaws & FLAW_THROTTLED)
        messages_add(&source->pass->messages, OFFCPU_WARNING,
                     "The kernel throttled the clock for %.0f%% of the time, so the totals are lower bounds. Sample it "
                     "less often, or raise kernel.perf_event_max_sample_rate.",
                     100 * tracepoints_throttled_clock_share(source));
    if (flaws & FLAW_SHORT_THREADS)
        messages_add(&source->pass->messages, OFFCPU_WARNING,
                     "Some short-lived processes ended before their first clock sample, so the totals are lower "
                     "bounds. Record every softirq with: " EXACT_COMMAND);
    if (flaws & FLAW_GUESSED_RUN_TIME)
        messages_add(&source->pass->messages, OFFCPU_WARNING,
                     "The estimate assumes that the threads rarely waited between clock samples. If they did, it is "
                     "too high. Record with --switch-events.");
    if (flaws & FLAW_EXTRAPOLATED)
        messages_add(&source->pass->messages, OFFCPU_WARNING,
                     "The clock samples cover %.0f%% of the time that the threads ran. The rest, in short-lived "
                     "threads, is taken to be like them. If it is not, softirq time can be off by several times its "
                     "bound. Record every softirq with: " EXACT_COMMAND,
                     100 * clock->sampled_share);
}

static void explain_clock(const struct tracepoints *source)
{
    const struct scaler *scaler = &source->scaler;
    const struct estimate *events = scaler->of_events;
    const char *fault = events ? fault_of_events(scaler) : NULL;
    if (!events)
        messages_add(&source->pass->messages, OFFCPU_NOTE,
                     "The recording has no softirq events, so softirq time is estimated from the clock samples inside "
                     "softirqs. To measure it, record with: " RECORD_COMMAND);
    else if (events->flaws & FLAW_DISAGREES)
        messages_add(&source->pass->messages, OFFCPU_WARNING,
                     "The thinned tracepoints give %.1f ms of softirq time and the clock samples %.1f ms, probably "
                     "because %s. The clock's figure is shown.",
                     estimate_total_ns(events) / NS_PER_MS, estimate_total_ns(scaler->chosen) / NS_PER_MS,
                     fault ? fault : "the sampled softirqs are not typical of the rest");
    else if (fault)
        messages_add(&source->pass->messages, OFFCPU_NOTE,
                     "Softirq time is estimated from the clock samples inside softirqs, not from the tracepoints, "
                     "because %s.",
                     fault);
    explain_clock_flaws(source);
}

static bool is_prime(uint64_t number)
{
    /* Beyond this, a period is too long to matter. */
    for (uint64_t divisor = 2; divisor < 1 << 16 && divisor * divisor <= number; divisor++) {
        if (number % divisor == 0)
            return false;
    }
    return true;
}

static void explain_pairs(const struct tracepoints *source)
{
    const struct pairs *pairs = &source->scaler.pairs;
    messages_add(&source->pass->messages, OFFCPU_NOTE,
                 "%.0f%% of the softirq time is scaled from %" PRIu64 " pairs, 1 in %" PRIu64 ".%s%s",
                 100 * estimate_total_ns(&pairs->estimate) /
                     fmax(1, estimate_total_ns(&pairs->estimate) + source->scaler.measured_ns),
                 pairs->pair_count, pairs->period,
                 pairs_start_in_step(pairs) ? " Their counters are in step."
                                            : " Their counters look in step, but only a {group} makes sure.",
                 is_prime(pairs->period) ? "" : " A period that is not prime can lock onto a periodic load.");
    if (pairs->stall_count)
        messages_add(&source->pass->messages, OFFCPU_WARNING,
                     "%" PRIu64 " of the sampled softirqs stalled, and are counted once instead of %" PRIu64
                     " times. If "
                     "stalls are usual on this machine, the totals are too low.",
                     pairs->stall_count, pairs->period);
}

static void explain_events(const struct tracepoints *source)
{
    const struct scaler *scaler = &source->scaler;
    struct messages *messages = &source->pass->messages;
    unsigned flaws = scaler->chosen->flaws;
    if (scaler->uses_pairs)
        explain_pairs(source);
    if (flaws & (FLAW_STACK_ON_ENTRY | FLAW_SAMPLE_COST))
        messages_add(messages, OFFCPU_WARNING,
                     "Softirq time is too high, by up to %s, because %s. Record with: " RECORD_COMMAND,
                     flaws & FLAW_STACK_ON_ENTRY ? "several times" : "a microsecond or two for each softirq",
                     flaws & FLAW_STACK_ON_ENTRY ? ENTRY_STACK_CAUSE : SAMPLE_COST_CAUSE);
    const struct offcpu_row *largest = rows_first(&source->pass->rows, OFFCPU_SOFTIRQ);
    if (scaler->uses_pairs && largest && details_of_row(largest)->bias == BIAS_RARE_LONG)
        messages_add(messages, OFFCPU_NOTE,
                     "Too few clock samples check the pairs, so the bound holds only if no rare, long softirqs make up "
                     "much of the time.");
    if (flaws & FLAW_INTERPOLATED)
        messages_add(messages, OFFCPU_WARNING,
                     "Entries and exits were thinned independently (-F), so softirq time is the count times an "
                     "interpolated median. Uneven durations make that too low. Add -e cpu-clock -g, or record "
                     "with: " RECORD_COMMAND);
    if (flaws & FLAW_SHORT_THREADS)
        messages_add(messages, OFFCPU_WARNING,
                     "The totals are lower bounds, because " SHORT_THREAD_CAUSE ". Record with: " EXACT_COMMAND);
    if (flaws & FLAW_OPEN_PERIOD)
        messages_add(messages, OFFCPU_WARNING,
                     "The totals are lower bounds, because many softirqs may have followed the last sample of a "
                     "frequency (-F). Record with: " RECORD_COMMAND);
    for (unsigned vector = 0; vector < OTHER_VECTOR; vector++) {
        if (scaler->chosen->vectors[vector].lacks_time)
            messages_add(messages, OFFCPU_NOTE, "%s has too few samples for a time.", vector_name(vector));
    }
    if (flaws & (FLAW_STACK_ON_ENTRY | FLAW_INTERPOLATED | FLAW_SHORT_THREADS))
        explain_unusable_clock(source);
}

static void explain_measured(const struct tracepoints *source)
{
    const struct scaler *scaler = &source->scaler;
    const struct event_info *entry = scaler->family->entry;
    double clock_ns = scaler->clock_in_measured_ns;
    const char *cause = entry->has_stack ? ENTRY_STACK_CAUSE : SAMPLE_COST_CAUSE;
    /* The measured time did pass. It is a warning only if a stack on entry caused the excess, which can be avoided. */
    if (scaler->clock_disputes_measured)
        messages_add(&source->pass->messages, entry->has_stack ? OFFCPU_WARNING : OFFCPU_NOTE,
                     "The tracepoints measure %.1f ms of softirq time, and the clock samples outside perf's own code "
                     "%.1f ms, probably because %s.",
                     scaler->measured_ns / NS_PER_MS, clock_ns / NS_PER_MS,
                     scaler->measured_ns > clock_ns ? cause : "the clock runs in step with the load");
    if (!family_has_stack(scaler->family) && (scaler->family->has_spare_stacks || source->pass->catalog.clock))
        messages_add(&source->pass->messages, OFFCPU_NOTE,
                     "The measured softirqs have no stacks of their own. All their time borrows the stacks that were "
                     "sampled for the same thread and vector, where there are any.");
}

static void explain_unreported(const struct tracepoints *source)
{
    messages_add(&source->pass->messages, OFFCPU_WARNING,
                 "Clock samples fell into softirqs that the tracepoints did not report, so %s. Check that the events "
                 "had no --filter, and were enabled all the time.",
                 source->scaler.chosen ? "that time is estimated from the clock" : "softirq time is missing");
    if (source->scaler.chosen)
        explain_clock_flaws(source);
}

void warn_about_scaling(const struct tracepoints *source)
{
    const struct scaler *scaler = &source->scaler;
    if (scaler->measured_ns > 0)
        explain_measured(source);
    if (!scaler->is_needed)
        return;
    if (scaler->unreported_vectors)
        explain_unreported(source);
    else if (!scaler->chosen)
        explain_refusal(source);
    else if (scaler->chosen == &scaler->clock.estimate)
        explain_clock(source);
    else
        explain_events(source);
}
