#include "trace/warnings.h"

#include <inttypes.h>

/* Each thread can be in a wait when the recording starts, which leaves an end without a begin. */
#define HARMLESS_MISSING_ENDS 32

bool first_pass_lacks_many_waits(const struct first_pass *pass)
{
    return pass->pairer.quality[OFFCPU_LOCK_MISSING_END] > HARMLESS_MISSING_ENDS;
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

static void warn_about_waits(struct first_pass *pass)
{
    for (enum untraced_spin spin = 0; spin < UNTRACED_SPIN_COUNT; spin++)
        warn_about_untraced_spin(pass, spin);
    const struct pairer *pairer = &pass->pairer;
    if (!rows_first(&pass->rows, OFFCPU_LOCK))
        messages_add(&pass->messages, OFFCPU_NOTE, "No lock wait began during the recording.");
    if (first_pass_lacks_many_waits(pass))
        messages_add(&pass->messages, OFFCPU_WARNING,
                     "%" PRIu64 " lock waits have no end and are left out, so the lock totals are lower bounds. Check "
                     "that lock:contention_end was enabled, and without a filter.",
                     pairer->quality[OFFCPU_LOCK_MISSING_END]);
    uint64_t unfinished_count = pairer->unfinished_wait_count + pass->sums.locks.unfinished_count;
    if (unfinished_count)
        messages_add(&pass->messages, OFFCPU_NOTE,
                     "Lock waits that were unfinished when the recording ended: %" PRIu64
                     ". They count up to that end.",
                     unfinished_count);
}

void warn_about_locks(struct first_pass *pass)
{
    const struct family *family = catalog_locks(&pass->catalog);
    if (pass->sums.locks.coverage.is_counted)
        warn_about_waits(pass);
    if (!family)
        return;
    if (!family_has_both_ends(family))
        messages_add(&pass->messages, OFFCPU_WARNING,
                     "Lock waits need both their begin and their end, so their time is unknown. Record them "
                     "with: " RECORD_LOCKS_COMMAND);
    else if (!first_pass_can_charge(pass, family))
        messages_add(&pass->messages, OFFCPU_WARNING,
                     "The lock events are thinned (-F, or a period above 1) and cannot be paired, so their time is "
                     "unknown. Record every event with: " RECORD_LOCKS_COMMAND);
    else
        warn_about_waits(pass);
}
