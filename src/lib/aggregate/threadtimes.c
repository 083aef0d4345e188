#include "aggregate/threadtimes.h"

#include "aggregate/filter.h"
#include "base/saturate.h"
#include "base/statistics.h"

/* With fewer ticks than this share of those that were due, the thread's time is not split by them. */
#define MIN_SAMPLED_SHARE 0.5

static void add_ticks(struct mode_ticks *sum, struct mode_ticks ticks)
{
    *sum = (struct mode_ticks){sum->all + ticks.all, sum->user + ticks.user, sum->squares + ticks.squares};
}

static void add_activity(struct thread_times *times, const struct span *span, uint64_t ns)
{
    struct blocked_times *blocked = &times->blocked;
    saturating_add(&times->activity_ns[span->activity], ns);
    if (span->activity == ACTIVITY_INFERRED)
        blocked->inferred_variance += (double)ns * span->borrowed_worth_ns;
    else if (span->call == CALL_STOPPED)
        saturating_add(&blocked->stopped_ns, ns);
    else if (span->call == CALL_MEMORY)
        saturating_add(span->activity == ACTIVITY_IO_WAIT ? &blocked->memory_io_ns : &blocked->memory_sleep_ns, ns);
}

void thread_times_add(struct thread_times *times, const struct span *span, const struct span_request *request)
{
    times->thread = span->thread;
    if (span->feeds & FEEDS_MODES) {
        double weight = (double)span->net_ns;
        add_ticks(&times->ticks,
                  (struct mode_ticks){weight, span->activity == ACTIVITY_USER ? weight : 0, weight * weight});
        return;
    }
    if (span->type == SPAN_ACTIVITY) {
        add_activity(times, span, part_in_range(span, span->net_ns, request));
        return;
    }
    uint64_t ns = span->sum ? part_in_range(span, span->net_ns, request) : span->net_ns;
    uint64_t *net_ns = &times->activity_ns[kind_table[span->row->kind].activity];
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
    if (span->wait)
        saturating_add(&times->slept_ns,
                       span->sum ? part_in_range(span, span->wait->slept_ns, request) : span->wait->slept_ns);
    times->meant_to_sleep_ns += span->wait ? span->wait->meant_to_sleep_ns : 0;
}

static uint64_t off_cpu_ns_of(const struct thread_times *times)
{
    uint64_t ns = 0;
    for (enum activity part = 0; part < PART_COUNT; part++)
        saturating_add(&ns, activity_is_wait(part) ? times->activity_ns[part] : 0);
    return ns;
}

uint64_t thread_times_seen_ns(const struct thread_times *times)
{
    return saturating_sum(saturating_sum(times->activity_ns[ACTIVITY_RUNNING], off_cpu_ns_of(times)),
                          times->activity_ns[ACTIVITY_UNKNOWN]);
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

static struct offcpu_budget split_uses(const struct thread_times *times, const struct coverage *coverage,
                                       const struct row_totals *totals)
{
    uint64_t on_cpu_ns = times->activity_ns[ACTIVITY_RUNNING];
    uint64_t off_cpu_ns = off_cpu_ns_of(times);
    uint64_t alive_ns = times->activity_ns[ACTIVITY_ALIVE];
    struct offcpu_budget split = {
        .thread = thread_identity(times->thread),
        .wall_ns = coverage->has_sums ? alive_ns : thread_times_seen_ns(times),
        .is_lower_bound = totals->is_lower_bound,
    };
    const bool *has = totals->has_part;
    bool knows_off_cpu = coverage->has_switches && !coverage->misses_cpus;
    uint64_t sleep_ns = coverage->has_switches ? times->slept_ns : times->meant_to_sleep_ns;
    claim(&split, OFFCPU_USE_HARDIRQ, has[ACTIVITY_HARDIRQ], times->activity_ns[ACTIVITY_HARDIRQ], 0);
    claim(&split, OFFCPU_USE_LOCK_SPIN, has[ACTIVITY_LOCK_SPIN], times->activity_ns[ACTIVITY_LOCK_SPIN], 0);
    claim(&split, OFFCPU_USE_LOCK_SLEEP, has[ACTIVITY_LOCK_SPIN], sleep_ns, 0);

    sleep_ns = split.ns[OFFCPU_USE_LOCK_SLEEP];
    uint64_t other_ns = knows_off_cpu ? saturating_difference(off_cpu_ns, sleep_ns) : 0;
    claim(&split, OFFCPU_USE_SOFTIRQ, has[ACTIVITY_SOFTIRQ], times->activity_ns[ACTIVITY_SOFTIRQ],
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
        /* The rule of three: with no sample seen, the 95% upper bound is the time of three. */
        if (!times->spread.count && totals->softirq_method != OFFCPU_MEASURED) {
            uint64_t room_ns = split.ns[OFFCPU_USE_RUNNING] + split.ns[OFFCPU_USE_UNKNOWN];
            split.softirq_error_ns = coverage->mean_sample_ns < room_ns / 3 ? 3 * coverage->mean_sample_ns : room_ns;
        }
        split.own_softirq_ns = times->own_softirq_ns;
        split.landed_softirq_ns = times->landed_softirq_ns;
    }
    return split;
}

static uint64_t reason_ns(const struct wall_split *split, enum offcpu_wait_reason reason)
{
    uint64_t ns = 0;
    for (enum activity part = 0; part < PART_COUNT; part++)
        ns += activity_splits_off_cpu(part) && activity_table[part].wait.reason == reason ? split->wait_ns[part] : 0;
    return ns;
}

static void split_waits(struct wall_split *split, const uint64_t *activity_ns, const struct coverage *coverage)
{
    struct offcpu_budget_details *details = &split->details;
    details->has_waits = coverage->has_wait_reasons && split->uses.is_known[OFFCPU_USE_OTHER_OFF_CPU];
    if (!details->has_waits)
        return;
    uint64_t other_ns = split->uses.ns[OFFCPU_USE_OTHER_OFF_CPU];
    uint64_t rest_ns = other_ns;
    for (enum activity part = 0; part < PART_COUNT; part++) {
        if (activity_splits_off_cpu(part) && part != ACTIVITY_SLEEP) {
            split->wait_ns[part] = at_most(activity_ns[part], rest_ns);
            rest_ns -= split->wait_ns[part];
        }
    }
    split->wait_ns[ACTIVITY_SLEEP] = rest_ns;
    details->run_queue_ns = reason_ns(split, OFFCPU_WAIT_RUN_QUEUE);
    details->io_wait_ns = reason_ns(split, OFFCPU_WAIT_IO);
    details->sleep_ns = reason_ns(split, OFFCPU_WAIT_SLEEP);
    details->unwoken_ns = at_most(activity_ns[ACTIVITY_UNWOKEN], other_ns - details->run_queue_ns);
    details->has_throttled = coverage->has_sums;
    details->throttled_ns = at_most(activity_ns[ACTIVITY_THROTTLED], details->run_queue_ns);
    details->contended_ns = at_most(activity_ns[ACTIVITY_CONTENDED], details->run_queue_ns - details->throttled_ns);
}

static void split_blocked(struct wall_split *split, const struct thread_times *times, const struct coverage *coverage)
{
    split->has_blocked = coverage->has_blocked && split->details.has_waits;
    uint64_t memory_sleep_ns = at_most(times->blocked.memory_sleep_ns, split->wait_ns[ACTIVITY_BLOCKED]);
    split->blocked = (struct blocked_times){
        at_most(times->blocked.memory_io_ns, split->wait_ns[ACTIVITY_IO_WAIT]),
        memory_sleep_ns,
        at_most(times->blocked.stopped_ns, split->wait_ns[ACTIVITY_BLOCKED] - memory_sleep_ns),
        at_most(times->activity_ns[ACTIVITY_RECLAIM], split->uses.ns[OFFCPU_USE_RUNNING]),
        times->activity_ns[ACTIVITY_INFERRED],
        times->blocked.inferred_variance,
    };
}

static void split_running(struct wall_split *split, const struct coverage *coverage)
{
    const uint64_t *ns = split->uses.ns;
    struct offcpu_budget_details *details = &split->details;
    /* A clock that is due in a hardirq ticks after it, unless it is an NMI. */
    double sampled_ns = (double)ns[OFFCPU_USE_RUNNING] + (double)ns[OFFCPU_USE_SOFTIRQ] +
                        (double)ns[OFFCPU_USE_LOCK_SPIN] +
                        (coverage->is_clock_maskable ? 0 : (double)ns[OFFCPU_USE_HARDIRQ]);
    const struct mode_ticks *ticks = &split->ticks;
    details->has_modes = coverage->has_modes && split->uses.is_known[OFFCPU_USE_RUNNING] &&
                         ticks->all * coverage->ns_per_tick_weight > MIN_SAMPLED_SHARE * sampled_ns;
    details->user_ns = details->kernel_ns = details->mode_error_ns = 0;
    if (!details->has_modes)
        return;
    double user_share = ticks->user / ticks->all;
    /* Kish's effective sample size, since the ticks have unequal weights */
    double effective_count = ticks->all * ticks->all / ticks->squares;
    details->user_ns = at_most(saturating_round(user_share * sampled_ns), ns[OFFCPU_USE_RUNNING]);
    details->kernel_ns = ns[OFFCPU_USE_RUNNING] - details->user_ns;
    details->mode_error_ns =
        at_most(saturating_round(error_of_fraction(user_share, effective_count) * sampled_ns), ns[OFFCPU_USE_RUNNING]);
}

struct wall_split thread_times_split(const struct thread_times *times, const struct coverage *coverage,
                                     const struct row_totals *totals)
{
    struct wall_split split = {
        split_uses(times, coverage, totals), {.size = sizeof(split.details)}, times->ticks, .thread = times->thread};
    split_waits(&split, times->activity_ns, coverage);
    split_blocked(&split, times, coverage);
    split_running(&split, coverage);
    return split;
}

void wall_split_add(struct wall_split *sum, const struct wall_split *split, const struct coverage *coverage)
{
    struct offcpu_budget *uses = &sum->uses;
    saturating_add(&uses->wall_ns, split->uses.wall_ns);
    for (size_t use = 0; use < OFFCPU_USE_COUNT; use++) {
        saturating_add(&uses->ns[use], split->uses.ns[use]);
        uses->is_lower_bound |= uses->is_known[use] != split->uses.is_known[use];
        uses->is_known[use] |= split->uses.is_known[use];
    }
    uses->softirq_method = split->uses.softirq_method ? split->uses.softirq_method : uses->softirq_method;
    saturating_add(&uses->softirq_error_ns, split->uses.softirq_error_ns);
    saturating_add(&uses->own_softirq_ns, split->uses.own_softirq_ns);
    saturating_add(&uses->landed_softirq_ns, split->uses.landed_softirq_ns);

    for (enum activity part = 0; part < PART_COUNT; part++)
        saturating_add(&sum->wait_ns[part], split->wait_ns[part]);
    struct offcpu_budget_details *details = &sum->details;
    saturating_add(&details->run_queue_ns, split->details.run_queue_ns);
    saturating_add(&details->io_wait_ns, split->details.io_wait_ns);
    saturating_add(&details->sleep_ns, split->details.sleep_ns);
    saturating_add(&details->unwoken_ns, split->details.unwoken_ns);
    saturating_add(&details->contended_ns, split->details.contended_ns);
    saturating_add(&details->throttled_ns, split->details.throttled_ns);
    saturating_add(&sum->blocked.memory_io_ns, split->blocked.memory_io_ns);
    saturating_add(&sum->blocked.memory_sleep_ns, split->blocked.memory_sleep_ns);
    saturating_add(&sum->blocked.stopped_ns, split->blocked.stopped_ns);
    saturating_add(&sum->blocked.reclaim_ns, split->blocked.reclaim_ns);
    saturating_add(&sum->blocked.inferred_ns, split->blocked.inferred_ns);
    sum->blocked.inferred_variance += split->blocked.inferred_variance;
    add_ticks(&sum->ticks, split->ticks);
    split_running(sum, coverage);
}

struct wall_parts wall_parts_of(const struct wall_split *split)
{
    struct wall_parts parts = {0};
    bool has_waits = split->details.has_waits;
    for (enum activity part = 0; part < PART_COUNT; part++) {
        enum offcpu_use use = activity_table[part].use;
        if (activity_splits_off_cpu(part)) {
            parts.ns[part] = split->wait_ns[part];
            parts.is_known[part] = activity_table[part].wait.is_blocked ? split->has_blocked : has_waits;
        } else if (part != ACTIVITY_OFF_CPU || !has_waits) {
            parts.ns[part] = split->uses.ns[use];
            parts.is_known[part] = split->uses.is_known[use];
        }
    }
    return parts;
}

uint64_t wall_split_active_ns(const struct wall_split *split)
{
    const struct wall_parts parts = wall_parts_of(split);
    uint64_t ns = split->uses.wall_ns;
    for (enum activity part = 0; part < PART_COUNT; part++)
        ns = saturating_difference(ns, activity_table[part].is_idle ? parts.ns[part] : 0);
    return ns;
}

bool wall_split_lacks_wakeups(const struct wall_split *split)
{
    return split->details.unwoken_ns > split->details.run_queue_ns / 20 &&
           split->details.unwoken_ns > split->uses.wall_ns / 1000;
}

uint64_t wall_split_blocked_ns(const struct wall_split *split)
{
    uint64_t ns = 0;
    for (enum activity part = 0; part < PART_COUNT; part++)
        saturating_add(&ns, activity_table[part].wait.is_blocked ? split->wait_ns[part] : 0);
    return ns;
}

/* The odds of a wrong side are unknown. At even ones, the variance is a quarter of that of a share among many. */
uint64_t wall_split_blocked_error_ns(const struct wall_split *split)
{
    double variance = split->blocked.inferred_variance / 4;
    return error_of_borrowing(variance, variance, split->blocked.inferred_ns);
}

uint64_t wall_split_memory_ns(const struct wall_split *split)
{
    const struct blocked_times *blocked = &split->blocked;
    return saturating_sum(saturating_sum(blocked->memory_io_ns, blocked->memory_sleep_ns), blocked->reclaim_ns);
}
