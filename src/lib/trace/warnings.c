#include "trace/warnings.h"

#include <inttypes.h>

/* perf enables and disables events one by one, which leaves a few orphans at both ends of any recording. */
#define HARMLESS_ORPHANS 32
#define PAIRS_PER_HARMLESS_ORPHAN 50

static uint64_t orphan_count(const struct first_pass *pass)
{
    return pass->pairer.quality[OFFCPU_MISSING_ENTRY] + pass->pairer.quality[OFFCPU_MISSING_EXIT];
}

static bool has_many_orphans(const struct first_pass *pass)
{
    /* Events that are switched on and off leave orphans each time, and the thinned pairs stand for those. */
    if (pass->scaler.uses_pairs && pass->scaler.is_needed)
        return false;
    return orphan_count(pass) > HARMLESS_ORPHANS + pass->pair_count / PAIRS_PER_HARMLESS_ORPHAN;
}

bool first_pass_is_lower_bound(const struct first_pass *pass)
{
    return pass->lacks_records || pass->pairer.quality[OFFCPU_LOST_RECORDS] ||
           throttles_tracepoint_ns(&pass->throttles) || has_many_orphans(pass) ||
           pass->pairer.quality[OFFCPU_LOST_INSIDE] || pass->pairer.quality[OFFCPU_UNSEEN_SWITCH] ||
           pass->pairer.quality[OFFCPU_OUT_OF_ORDER] || pass->pairer.quality[OFFCPU_BAD_PAYLOAD];
}

static void warn_about_paired_softirqs(struct first_pass *pass, const struct family *family)
{
    const struct catalog *catalog = &pass->catalog;
    if (catalog->is_preempt_rt && !pass->threads.has_switch_records && !catalog->has_every_sched_switch)
        messages_add(&pass->messages, OFFCPU_WARNING,
                     "This PREEMPT_RT kernel can preempt a softirq, and the recording has no context switches, so "
                     "softirq time may include time spent switched out. Record with --switch-events.");
    if (family->entry->has_stack)
        messages_add(&pass->messages, OFFCPU_NOTE,
                     "Each softirq's time includes perf's work on the stack of its entry, which can triple a short "
                     "one. Record with -e irq:softirq_entry/call-graph=no/ to avoid that.");
}

static void warn_about_softirqs(struct first_pass *pass)
{
    const struct family *family = catalog_softirqs(&pass->catalog);
    struct messages *messages = &pass->messages;
    /* Whoever records only locks is not looking for softirqs, and the collector needs no such events. */
    if (!family && (catalog_locks(&pass->catalog) || pass->catalog.has_own_events))
        return;
    if (!family && pass->catalog.lacks_formats)
        messages_add(messages, OFFCPU_WARNING,
                     "The file does not describe its tracepoints, so softirq events cannot be told from others. It may "
                     "have been cut short.");
    else if (!family && !pass->scaler.chosen)
        messages_add(messages, OFFCPU_WARNING,
                     "The recording has no softirq events. Record them with: " RECORD_COMMAND);
    else if (family && pass->has_skipping_samples)
        messages_add(
            messages, OFFCPU_WARNING,
            "The tracepoints are thinned although their header says otherwise, so their time is unknown and is "
            "not shown. Record with: " RECORD_COMMAND);
    else if (!family || !family_is_pairable(family))
        return;
    else if (!rows_first(&pass->rows, OFFCPU_SOFTIRQ))
        messages_add(messages, OFFCPU_WARNING,
                     "The softirq events have no samples. Either none ran on the recorded threads, or the events were "
                     "filtered or disabled.");
    else
        warn_about_paired_softirqs(pass, family);
}

static void warn_about_hardirqs(struct first_pass *pass)
{
    for (size_t i = 0; i < pass->catalog.family_count; i++) {
        const struct family *family = &pass->catalog.families[i];
        if (family->kind != OFFCPU_SOFTIRQ && family->kind != OFFCPU_LOCK && family_has_both_ends(family) &&
            !first_pass_can_charge(pass, family)) {
            messages_add(&pass->messages, OFFCPU_WARNING,
                         "%s are thinned (-F, or a period above 1), so their time is unknown, and stays "
                         "in the softirqs that they interrupted. Record them without -F and -c.",
                         kind_table[family->kind].title);
            return;
        }
    }
}

static void warn_about_gaps(struct first_pass *pass)
{
    struct messages *messages = &pass->messages;
    const uint64_t *quality = pass->pairer.quality;
    if (quality[OFFCPU_LOST_RECORDS] || (quality[OFFCPU_LOST_INSIDE] && !pass->lacks_records))
        messages_add(messages, OFFCPU_WARNING,
                     "%s lost %" PRIu64 " records (%.1f%% of the samples), so the totals are lower bounds. %s",
                     pass->catalog.recorder->name, quality[OFFCPU_LOST_RECORDS],
                     100 * (double)pass->pairer.quality[OFFCPU_LOST_RECORDS] /
                         ((double)pass->pairer.quality[OFFCPU_LOST_RECORDS] + (double)pass->sample_count),
                     pass->catalog.has_own_events ? own_cure_for_losses(pass->sums.status.values[OWN_FLAGS])
                                                  : pass->catalog.recorder->cure_for_losses);
    else if (has_many_orphans(pass))
        messages_add(messages, OFFCPU_WARNING,
                     "%" PRIu64 " entries and exits have no partner, so the totals are lower bounds. Check that no "
                     "--filter applies to one end only.",
                     orphan_count(pass));
    if (throttles_tracepoint_ns(&pass->throttles))
        messages_add(
            messages, OFFCPU_WARNING,
            "The kernel throttled the tracepoints for %.1f ms of CPU time, so the totals are lower bounds. Keep "
            "them out of a {group} with a clock, or raise kernel.perf_event_max_sample_rate.",
            (double)throttles_tracepoint_ns(&pass->throttles) / 1e6);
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
                     "are lower bounds. %s",
                     quality[OFFCPU_BAD_PAYLOAD], pass->catalog.recorder->cure_for_payloads);
}

void warn_about_recording(struct first_pass *pass)
{
    warn_about_softirqs(pass);
    warn_about_hardirqs(pass);
    if (first_pass_needs_records(pass))
        warn_about_gaps(pass);
    if (pass->skips_wait_stacks)
        messages_add(
            &pass->messages, OFFCPU_WARNING,
            "sched_switch is thinned, so hotspot shows most of the scheduler's waits under the stacks of other "
            "waits. Their total is right. Record with: " RECORD_COMMAND);
}
