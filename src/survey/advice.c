#include "survey/advice.h"

#include <inttypes.h>

/* perf enables and disables events one by one, which leaves a few orphans at both ends of any recording. */
#define HARMLESS_ORPHANS 32
#define PAIRS_PER_HARMLESS_ORPHAN 50

static uint64_t orphan_count(const struct offcpu_survey *survey)
{
    return offcpu_survey_quality(survey, OFFCPU_MISSING_ENTRY) + offcpu_survey_quality(survey, OFFCPU_MISSING_EXIT);
}

static bool has_many_orphans(const struct offcpu_survey *survey)
{
    /* Events that are switched on and off leave orphans each time, and the thinned pairs stand for those. */
    if (survey->scaler.uses_pairs && survey->scaler.is_needed)
        return false;
    return orphan_count(survey) > HARMLESS_ORPHANS + survey->pair_count / PAIRS_PER_HARMLESS_ORPHAN;
}

bool survey_is_lower_bound(const struct offcpu_survey *survey)
{
    return survey->lacks_records || survey->lost_records || throttles_tracepoint_ns(&survey->throttles) ||
           has_many_orphans(survey) || offcpu_survey_quality(survey, OFFCPU_LOST_INSIDE) ||
           offcpu_survey_quality(survey, OFFCPU_UNSEEN_SWITCH) || offcpu_survey_quality(survey, OFFCPU_OUT_OF_ORDER) ||
           offcpu_survey_quality(survey, OFFCPU_BAD_PAYLOAD);
}

static bool has_softirq_rows(const struct offcpu_survey *survey)
{
    const struct offcpu_row *first = offcpu_survey_row(survey, 0);
    return first && first->kind == OFFCPU_SOFTIRQ;
}

static void advise_on_paired_softirqs(struct offcpu_survey *survey, const struct family *family)
{
    const struct catalog *catalog = &survey->catalog;
    if (catalog->is_preempt_rt && !survey->has_switch_records && !catalog->has_every_sched_switch)
        messages_add(&survey->messages, OFFCPU_WARNING,
                     "This PREEMPT_RT kernel can preempt a softirq, and the recording has no context switches, so "
                     "softirq time may include time spent switched out. Record with --switch-events.");
    if (family->entry->has_stack)
        messages_add(&survey->messages, OFFCPU_NOTE,
                     "Each softirq's time includes perf's work on the stack of its entry, which can triple a short "
                     "one. Record with -e irq:softirq_entry/call-graph=no/ to avoid that.");
}

static void advise_on_softirqs(struct offcpu_survey *survey)
{
    const struct family *family = catalog_softirqs(&survey->catalog);
    struct messages *messages = &survey->messages;
    /* Whoever records only locks is not looking for softirqs. */
    if (!family && catalog_locks(&survey->catalog))
        return;
    if (!family && survey->catalog.lacks_formats)
        messages_add(messages, OFFCPU_WARNING,
                     "The file does not describe its tracepoints, so softirq events cannot be told from others. It may "
                     "have been cut short.");
    else if (!family && !survey->scaler.chosen)
        messages_add(messages, OFFCPU_WARNING,
                     "The recording has no softirq events. Record them with: " RECORD_COMMAND);
    else if (family && survey->has_skipping_samples)
        messages_add(
            messages, OFFCPU_WARNING,
            "The tracepoints are thinned although their header says otherwise, so their time is unknown and is "
            "not shown. Record with: " RECORD_COMMAND);
    else if (!family || !family_is_pairable(family))
        return;
    else if (!has_softirq_rows(survey))
        messages_add(messages, OFFCPU_WARNING,
                     "The softirq events have no samples. Either none ran on the recorded threads, or perf was not "
                     "allowed to sample the kernel.");
    else
        advise_on_paired_softirqs(survey, family);
}

static void advise_on_hardirqs(struct offcpu_survey *survey)
{
    for (size_t i = 0; i < survey->catalog.family_count; i++) {
        const struct family *family = &survey->catalog.families[i];
        if (family->kind == OFFCPU_HARDIRQ && family_has_both_ends(family) && !survey_can_charge(survey, family)) {
            messages_add(&survey->messages, OFFCPU_WARNING,
                         "Hardirq events are thinned (-F, or a period above 1), so their time is unknown, and stays "
                         "in the softirqs that they interrupted. Record them without -F and -c.");
            return;
        }
    }
}

static void advise_on_gaps(struct offcpu_survey *survey)
{
    struct messages *messages = &survey->messages;
    const uint64_t *quality = survey->pairer.quality;
    if (survey->is_ftrace && survey->lost_records)
        messages_add(messages, OFFCPU_WARNING,
                     "The trace lost %" PRIu64 " events or has damaged lines, so the totals are lower bounds. Raise "
                     "buffer_size_kb.",
                     survey->lost_records);
    else if (survey->lost_records || (quality[OFFCPU_LOST_INSIDE] && !survey->lacks_records))
        messages_add(messages, OFFCPU_WARNING,
                     "perf lost %" PRIu64
                     " records (%.1f%% of the samples), so the totals are lower bounds. Record with a larger buffer "
                     "(-m 128M) or smaller stacks (--call-graph dwarf,2048).",
                     survey->lost_records,
                     100 * (double)survey->lost_records /
                         ((double)survey->lost_records + (double)survey->sample_count));
    else if (has_many_orphans(survey))
        messages_add(messages, OFFCPU_WARNING,
                     "%" PRIu64 " entries and exits have no partner, so the totals are lower bounds. Check that no "
                     "--filter applies to one end only.",
                     orphan_count(survey));
    if (throttles_tracepoint_ns(&survey->throttles))
        messages_add(
            messages, OFFCPU_WARNING,
            "The kernel throttled the tracepoints for %.1f ms of CPU time, so the totals are lower bounds. Keep "
            "them out of a {group} with a clock, or raise kernel.perf_event_max_sample_rate.",
            (double)throttles_tracepoint_ns(&survey->throttles) / 1e6);
    if (quality[OFFCPU_UNSEEN_SWITCH])
        messages_add(messages, OFFCPU_WARNING,
                     "%" PRIu64 " softirqs were switched out for an unknown time and are left out, so the totals are "
                     "lower bounds. Record with --switch-events.",
                     quality[OFFCPU_UNSEEN_SWITCH]);
    if (quality[OFFCPU_OUT_OF_ORDER])
        messages_add(messages, OFFCPU_WARNING,
                     "%" PRIu64 " records and intervals are out of time order and are left out, so the totals are "
                     "lower bounds.",
                     quality[OFFCPU_OUT_OF_ORDER]);
    if (quality[OFFCPU_BAD_PAYLOAD])
        messages_add(messages, OFFCPU_WARNING,
                     "%" PRIu64 " tracepoint samples have a missing or invalid payload and are left out, so the totals "
                     "are lower bounds. Record with -R if the events were given by number.",
                     quality[OFFCPU_BAD_PAYLOAD]);
}

void survey_advise(struct offcpu_survey *survey)
{
    advise_on_softirqs(survey);
    advise_on_hardirqs(survey);
    if (offcpu_survey_needs_records(survey))
        advise_on_gaps(survey);
    if (survey->skips_wait_stacks)
        messages_add(
            &survey->messages, OFFCPU_WARNING,
            "sched_switch is thinned, so hotspot shows most of the scheduler's waits under the stacks of other "
            "waits. Their total is right. Record with: " RECORD_COMMAND);
}
