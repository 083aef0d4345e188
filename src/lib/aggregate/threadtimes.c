#include "aggregate/threadtimes.h"

#include "aggregate/filter.h"
#include "base/saturate.h"

void thread_times_add(struct thread_times *times, const struct span *span, const struct span_request *request)
{
    times->thread = span->thread;
    if (span->type == SPAN_ACTIVITY) {
        uint64_t *activity_ns = &times->activity_ns[span->activity];
        *activity_ns = saturating_sum(*activity_ns, part_in_range(span, span->net_ns, request));
        return;
    }
    uint64_t ns = span->sum ? part_in_range(span, span->net_ns, request) : span->net_ns;
    uint64_t *net_ns = &times->net_ns[kind_table[span->row->kind].use];
    *net_ns = saturating_sum(*net_ns, ns);
    if (span->sum && span->row->kind == OFFCPU_SOFTIRQ) {
        uint64_t own_ns = part_in_range(span, span->sum->own_ns, request);
        times->own_softirq_ns += own_ns;
        times->landed_softirq_ns += ns - own_ns;
    }
    if (span->origin != ORIGIN_UNKNOWN)
        *(span->origin == ORIGIN_OWN_CALL ? &times->own_softirq_ns : &times->landed_softirq_ns) += span->net_ns;
    if (span->type == SPAN_SAMPLE)
        spread_add(&times->spread, span->net_ns);
    times->slept_ns += span->wait ? span->wait->slept_ns : 0;
    times->meant_to_sleep_ns += span->wait ? span->wait->meant_to_sleep_ns : 0;
}

static void set_use(struct offcpu_budget *split, enum offcpu_use use, bool is_known, uint64_t ns)
{
    split->is_known[use] = is_known;
    split->ns[use] = is_known ? ns : 0;
}

/* What the uses so far leave of the wall time, but at most `ns`. */
static uint64_t rest_of(const struct offcpu_budget *split, uint64_t ns)
{
    uint64_t rest_ns = split->wall_ns;
    for (enum offcpu_use use = 0; use < OFFCPU_USE_COUNT; use++)
        rest_ns -= split->ns[use];
    return ns < rest_ns ? ns : rest_ns;
}

/* A figure that does not fit into the thread's time is declined. */
static void claim(struct offcpu_budget *split, enum offcpu_use use, bool is_known, uint64_t ns, uint64_t reserved_ns)
{
    uint64_t needed_ns = saturating_sum(ns, reserved_ns);
    set_use(split, use, is_known && rest_of(split, needed_ns) == needed_ns, ns);
}

struct offcpu_budget thread_times_split(const struct thread_times *times, const struct coverage *coverage,
                                        const struct row_totals *totals)
{
    uint64_t on_cpu_ns = times->activity_ns[ACTIVITY_RUNNING];
    uint64_t off_cpu_ns = 0;
    for (enum activity activity = ACTIVITY_OFF_CPU; activity <= ACTIVITY_SLEEP; activity++)
        off_cpu_ns = saturating_sum(off_cpu_ns, times->activity_ns[activity]);
    uint64_t alive_ns = times->activity_ns[ACTIVITY_ALIVE];
    struct offcpu_budget split = {
        .thread = thread_identity(times->thread),
        .wall_ns =
            coverage->has_wait_reasons ? alive_ns : on_cpu_ns + off_cpu_ns + times->activity_ns[ACTIVITY_UNKNOWN],
        .is_lower_bound = totals->is_lower_bound,
    };
    const bool *has = totals->has_use;
    bool knows_off_cpu = coverage->has_switches && !coverage->misses_cpus;
    uint64_t sleep_ns = coverage->has_switches ? times->slept_ns : times->meant_to_sleep_ns;
    claim(&split, OFFCPU_USE_HARDIRQ, has[OFFCPU_USE_HARDIRQ], times->net_ns[OFFCPU_USE_HARDIRQ], 0);
    claim(&split, OFFCPU_USE_LOCK_SPIN, has[OFFCPU_USE_LOCK_SPIN], times->net_ns[OFFCPU_USE_LOCK_SPIN], 0);
    claim(&split, OFFCPU_USE_LOCK_SLEEP, has[OFFCPU_USE_LOCK_SPIN], sleep_ns, 0);

    sleep_ns = split.ns[OFFCPU_USE_LOCK_SLEEP];
    uint64_t other_ns = knows_off_cpu ? saturating_difference(off_cpu_ns, sleep_ns) : 0;
    claim(&split, OFFCPU_USE_SOFTIRQ, has[OFFCPU_USE_SOFTIRQ], times->net_ns[OFFCPU_USE_SOFTIRQ],
          times->spread.count ? other_ns : 0);
    set_use(&split, OFFCPU_USE_OTHER_OFF_CPU, knows_off_cpu, rest_of(&split, other_ns));

    uint64_t taken_ns = split.ns[OFFCPU_USE_SOFTIRQ] + split.ns[OFFCPU_USE_HARDIRQ] + split.ns[OFFCPU_USE_LOCK_SPIN];
    set_use(&split, OFFCPU_USE_RUNNING, coverage->has_switches,
            rest_of(&split, saturating_difference(on_cpu_ns, taken_ns)));
    set_use(&split, OFFCPU_USE_UNKNOWN, true, rest_of(&split, UINT64_MAX));

    if (split.is_known[OFFCPU_USE_SOFTIRQ]) {
        split.softirq_method = totals->softirq_method;
        split.softirq_error_ns =
            spread_error_ns(&times->spread, split.ns[OFFCPU_USE_SOFTIRQ], totals->softirq_ns, totals->softirq_error_ns);
        /* With zero samples, the 95% upper bound is three. */
        if (!times->spread.count && totals->softirq_method != OFFCPU_MEASURED) {
            uint64_t room_ns = split.ns[OFFCPU_USE_RUNNING] + split.ns[OFFCPU_USE_UNKNOWN];
            split.softirq_error_ns = coverage->mean_sample_ns < room_ns / 3 ? 3 * coverage->mean_sample_ns : room_ns;
        }
        split.own_softirq_ns = times->own_softirq_ns;
        split.landed_softirq_ns = times->landed_softirq_ns;
    }
    return split;
}

struct wait_split thread_times_waits(const struct thread_times *times, const struct coverage *coverage,
                                     const struct offcpu_budget *split)
{
    struct wait_split waits = {.is_known = coverage->has_wait_reasons && split->is_known[OFFCPU_USE_OTHER_OFF_CPU]};
    uint64_t rest_ns = waits.is_known ? split->ns[OFFCPU_USE_OTHER_OFF_CPU] : 0;
    waits.run_queue_ns = rest_ns - saturating_difference(rest_ns, times->activity_ns[ACTIVITY_RUN_QUEUE]);
    rest_ns -= waits.run_queue_ns;
    waits.sleep_ns = saturating_difference(rest_ns, times->activity_ns[ACTIVITY_IO_WAIT]);
    waits.io_wait_ns = rest_ns - waits.sleep_ns;
    return waits;
}
