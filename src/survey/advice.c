#include "survey/advice.h"

#include <inttypes.h>

#define RECORD_COMMAND                                                                                                 \
    "perf record -z -m 16M --call-graph dwarf,4096 --switch-events --sample-cpu -e sched:sched_switch "                \
    "-e irq:softirq_entry/call-graph=no/ -e irq:softirq_exit -- COMMAND"

/* perf enables and disables events one by one, which leaves a few orphans at both ends of any recording. */
#define HARMLESS_ORPHANS 32
#define PAIRS_PER_HARMLESS_ORPHAN 50

static uint64_t orphan_count(const struct offcpu_survey *survey)
{
    return offcpu_survey_quality(survey, OFFCPU_MISSING_ENTRY) + offcpu_survey_quality(survey, OFFCPU_MISSING_EXIT);
}

static bool has_many_orphans(const struct offcpu_survey *survey)
{
    return orphan_count(survey) > HARMLESS_ORPHANS + survey->pair_count / PAIRS_PER_HARMLESS_ORPHAN;
}

bool survey_is_lower_bound(const struct offcpu_survey *survey)
{
    return survey->lost_records || has_many_orphans(survey) || offcpu_survey_quality(survey, OFFCPU_LOST_INSIDE) ||
           offcpu_survey_quality(survey, OFFCPU_UNSEEN_SWITCH) || offcpu_survey_quality(survey, OFFCPU_OUT_OF_ORDER) ||
           offcpu_survey_quality(survey, OFFCPU_BAD_PAYLOAD);
}

static const struct family *softirq_family(const struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->family_count; i++) {
        if (catalog->families[i].kind == OFFCPU_SOFTIRQ)
            return &catalog->families[i];
    }
    return NULL;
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
    const struct family *family = softirq_family(&survey->catalog);
    struct messages *messages = &survey->messages;
    if (!family && survey->catalog.lacks_formats)
        messages_add(messages, OFFCPU_WARNING,
                     "The file does not describe its tracepoints, so softirq events cannot be told from others. It may "
                     "have been cut short.");
    else if (!family || (!family->entry && !family->exit))
        messages_add(messages, OFFCPU_WARNING,
                     "The recording has no softirq events. Record them with: " RECORD_COMMAND);
    else if (!family->entry || !family->exit)
        messages_add(messages, OFFCPU_WARNING,
                     "The recording has no irq:softirq_%s event, so softirq time is unknown. Record both ends "
                     "with: " RECORD_COMMAND,
                     family->entry ? "exit" : "entry");
    else if (!survey_can_charge(survey, family))
        messages_add(messages, OFFCPU_WARNING,
                     "The softirq events are thinned (-F, or a period above 1), so softirq time is unknown and is not "
                     "shown. Record every event with: " RECORD_COMMAND);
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
    if (survey->lost_records || quality[OFFCPU_LOST_INSIDE])
        messages_add(messages, OFFCPU_WARNING,
                     "perf lost %" PRIu64 " records, so the totals are lower bounds. Record with a larger buffer "
                     "(-m 128M) or smaller stacks (--call-graph dwarf,2048).",
                     survey->lost_records);
    else if (has_many_orphans(survey))
        messages_add(messages, OFFCPU_WARNING,
                     "%" PRIu64 " entries and exits have no partner, so the totals are lower bounds. Check that no "
                     "--filter applies to one end only.",
                     orphan_count(survey));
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
    if (offcpu_survey_has_interrupt_events(survey))
        advise_on_gaps(survey);
}
