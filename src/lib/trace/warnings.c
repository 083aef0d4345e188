#include "trace/warnings.h"

#include <inttypes.h>

void warn_about_gaps(struct first_pass *pass, const char *cure_for_losses)
{
    struct messages *messages = &pass->messages;
    const uint64_t *quality = pass->quality;
    if (quality[OFFCPU_LOST_RECORDS] || (quality[OFFCPU_LOST_INSIDE] && !pass->lacks_records))
        messages_add(messages, OFFCPU_WARNING,
                     "%s lost %" PRIu64 " records (%.1f%% of the samples), so the totals are lower bounds. %s",
                     pass->catalog.recorder->name, quality[OFFCPU_LOST_RECORDS],
                     100 * (double)quality[OFFCPU_LOST_RECORDS] /
                         ((double)quality[OFFCPU_LOST_RECORDS] + (double)pass->sample_count),
                     cure_for_losses);
    else if (pass->has_many_orphans)
        messages_add(messages, OFFCPU_WARNING,
                     "%" PRIu64 " entries and exits have no partner, so the totals are lower bounds. Check that no "
                     "--filter applies to one end only.",
                     quality[OFFCPU_MISSING_ENTRY] + quality[OFFCPU_MISSING_EXIT]);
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

static void warn_about_untraced_spin(struct first_pass *pass, enum untraced_spin spin)
{
    static const char *const causes[UNTRACED_SPIN_COUNT] = {
        [SPIN_FOR_RWSEM] = "The kernel spins for an rwsem before its tracepoint fires",
        [SPIN_FOR_SPINLOCK] = "The first thread that spins for a spinlock reaches no tracepoint",
    };
    const struct untraced_spins *spins = &pass->untraced_spins;
    bool has_waits = false;
    const struct offcpu_row *row;
    for (size_t i = 0; (row = rows_at(&pass->rows, i)); i++)
        has_waits |= row->kind == OFFCPU_LOCK && untraced_spin_of(row) == spin;

    if (untraced_spins_matter(spins, spin))
        messages_add(&pass->messages, OFFCPU_WARNING,
                     "%s. That spinning takes %.1f%% of the CPU time (%" PRIu64 " of %" PRIu64
                     " clock samples). It is left out of the lock waits, and counts as running.",
                     causes[spin], 100 * spins->untraced[spin].weight / spins->all.weight, spins->untraced[spin].count,
                     spins->all.count);
    else if (has_waits && !spins->named_samples)
        messages_add(
            &pass->messages, OFFCPU_NOTE,
            "%s. That spinning is left out, and only clock samples with kernel symbols could show how much it is.",
            causes[spin]);
}

void warn_about_lock_waits(struct first_pass *pass, bool lacks_many_ends, uint64_t unfinished_count)
{
    for (enum untraced_spin spin = 0; spin < UNTRACED_SPIN_COUNT; spin++)
        warn_about_untraced_spin(pass, spin);
    if (!rows_first(&pass->rows, OFFCPU_LOCK))
        messages_add(&pass->messages, OFFCPU_NOTE, "No lock wait began during the recording.");
    if (lacks_many_ends)
        messages_add(&pass->messages, OFFCPU_WARNING,
                     "%" PRIu64 " lock waits have no end and are left out, so the lock totals are lower bounds. Check "
                     "that lock:contention_end was enabled, and without a filter.",
                     pass->quality[OFFCPU_LOCK_MISSING_END]);
    if (unfinished_count)
        messages_add(&pass->messages, OFFCPU_NOTE,
                     "Lock waits that were unfinished when the recording ended: %" PRIu64
                     ". They count up to that end.",
                     unfinished_count);
}
