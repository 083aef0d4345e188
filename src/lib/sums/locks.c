#include "sums/locks.h"

#include "base/saturate.h"

#include <inttypes.h>

void lock_totals_take_status(struct lock_totals *totals, const struct own_record *status)
{
    const uint64_t *values = status->values;
    totals->flags = values[OWN_FLAGS];
    totals->highest_slow_ns = values[OWN_SLOW_NS];
    make_printable(totals->delayed_lock, status->name, at_most(status->name_length, OWN_MAX_NAME));
    totals->coverage = (struct lock_coverage){
        .is_counted = true,
        .is_filtered = totals->flags & OWN_FILTERS_LOCKS,
        .delayed_lock = values[OWN_NS] ? totals->delayed_lock : NULL,
        .delay_ns = values[OWN_NS],
        .delay_count = values[OWN_COUNT],
    };
    for (size_t failure = 0; failure < LOCK_FAILURE_COUNT; failure++)
        totals->coverage.failures[failure] = values[OWN_TASK_FAILURES + failure];
}

void lock_totals_take(struct lock_totals *totals, const struct lock_wait *wait, uint64_t net_ns)
{
    totals->unfinished_count += wait->is_unfinished;
    saturating_add(&totals->net_spin_ns, net_ns);
    saturating_add(&totals->net_spinlock_ns, wait->flags == LOCK_SPIN ? net_ns : 0);
}

bool lock_totals_lack_waits(const struct lock_totals *totals)
{
    const uint64_t *failures = totals->coverage.failures;
    return failures[LOCK_FAILURE_TASK] || failures[LOCK_FAILURE_TIME] || failures[LOCK_FAILURE_DATA];
}

static void note_missing_names(const struct lock_totals *totals, struct messages *messages)
{
    bool lacks_slabs = totals->flags & OWN_LACKS_SLAB_NAMES;
    bool lacks_variables = totals->flags & OWN_LACKS_VARIABLE_NAMES;
    if (lacks_slabs || lacks_variables)
        messages_add(messages, OFFCPU_NOTE, "This kernel cannot name the locks in %s%s%s.",
                     lacks_slabs ? "slab objects, which needs Linux 6.13" : "",
                     lacks_slabs && lacks_variables ? ", or in " : "",
                     lacks_variables ? "global variables, which needs CONFIG_KALLSYMS_ALL and CAP_SYSLOG" : "");
}

void lock_totals_warn(const struct lock_totals *totals, struct messages *messages)
{
    const struct lock_coverage *coverage = &totals->coverage;
    const uint64_t *failures = coverage->failures;
    if (coverage->delayed_lock)
        messages_add(messages, OFFCPU_WARNING,
                     "This recording is disturbed: -J held a lock for %.10g us longer, %" PRIu64
                     " times. The figures show what that does, and not how the machine usually runs.",
                     (double)coverage->delay_ns / 1e3, coverage->delay_count);
    if (lock_totals_lack_waits(totals))
        messages_add(messages, OFFCPU_WARNING,
                     "The recorder missed lock waits, so their totals are lower bounds: %" PRIu64
                     " of threads that it did not follow (task), %" PRIu64
                     " without a begin or an end (time), and %" PRIu64 " for which its log had no room (data).",
                     failures[LOCK_FAILURE_TASK], failures[LOCK_FAILURE_TIME], failures[LOCK_FAILURE_DATA]);
    if (failures[LOCK_FAILURE_STACK])
        messages_add(messages, OFFCPU_NOTE, "%" PRIu64 " lock waits have no kernel stack, and so no caller.",
                     failures[LOCK_FAILURE_STACK]);
    if (coverage->is_filtered)
        messages_add(
            messages, OFFCPU_NOTE,
            "Only the locks that passed -Y and -L were recorded. Waits for others count as running and as sleep.");
    note_missing_names(totals, messages);
}
