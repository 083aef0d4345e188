#include "trace/tracepoints.h"
#include "trace/warnings.h"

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

static void warn_about_softirqs(const struct tracepoints *source)
{
    struct first_pass *pass = source->pass;
    const struct family *family = catalog_softirqs(&pass->catalog);
    struct messages *messages = &pass->messages;
    /* Whoever records only locks is not looking for softirqs. */
    if (!family && pass->contents.has_locks)
        return;
    if (!family && pass->catalog.lacks_formats)
        messages_add(messages, OFFCPU_WARNING,
                     "The file does not describe its tracepoints, so softirq events cannot be told from others. It may "
                     "have been cut short.");
    else if (!family && !source->scaler.chosen)
        messages_add(messages, OFFCPU_WARNING,
                     "The recording has no softirq events. Record them with: " RECORD_COMMAND);
    else if (family && source->has_skipping_samples)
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

static void warn_about_hardirqs(const struct tracepoints *source)
{
    struct first_pass *pass = source->pass;
    for (size_t i = 0; i < pass->catalog.family_count; i++) {
        const struct family *family = &pass->catalog.families[i];
        if (family->kind != OFFCPU_SOFTIRQ && family->kind != OFFCPU_LOCK && family_has_both_ends(family) &&
            !tracepoints_can_charge(source, family)) {
            messages_add(&pass->messages, OFFCPU_WARNING,
                         "%s are thinned (-F, or a period above 1), so their time is unknown, and stays "
                         "in the softirqs that they interrupted. Record them without -F and -c.",
                         kind_table[family->kind].title);
            return;
        }
    }
}

static void warn_about_locks(const struct tracepoints *source)
{
    struct first_pass *pass = source->pass;
    const struct family *family = catalog_locks(&pass->catalog);
    if (!family)
        return;
    if (!family_has_both_ends(family))
        messages_add(&pass->messages, OFFCPU_WARNING,
                     "Lock waits need both their begin and their end, so their time is unknown. Record them "
                     "with: " RECORD_LOCKS_COMMAND);
    else if (!tracepoints_can_charge(source, family))
        messages_add(&pass->messages, OFFCPU_WARNING,
                     "The lock events are thinned (-F, or a period above 1) and cannot be paired, so their time is "
                     "unknown. Record every event with: " RECORD_LOCKS_COMMAND);
    else
        warn_about_lock_waits(pass, tracepoints_lack_many_waits(source), source->pairer.unfinished_wait_count);
}

void warn_about_tracepoints(const struct tracepoints *source)
{
    struct first_pass *pass = source->pass;
    warn_about_softirqs(source);
    warn_about_hardirqs(source);
    if (first_pass_needs_records(pass))
        warn_about_gaps(pass, pass->catalog.recorder->cure_for_losses);
    if (source->skips_wait_stacks)
        messages_add(
            &pass->messages, OFFCPU_WARNING,
            "sched_switch is thinned, so hotspot shows most of the scheduler's waits under the stacks of other "
            "waits. Their total is right. Record with: " RECORD_COMMAND);
    warn_about_locks(source);
}
