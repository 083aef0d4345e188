#include "incidents/doings.h"

#include "base/saturate.h"

#define SHORTEST_CPU_STALL_NS 5e6
#define FEWEST_MISSING_TICKS 3

/* The time of each sort within the stretch */
struct tally_of_doings {
    double exact_wait_ns;
    double loose_wait_ns;
    double on_cpu_ns;
    double loose_room_ns; /* what those two could be at most */
    double cut_ns;        /* of them: from sums that reach out of the stretch */
    double interrupt_ns;
    double hardirq_ns;
    double reclaim_ns;
    double run_queue_ns;
    double behind_net_rx_ns;
    double all_ticks;
    double sharing_ticks;
    const struct culprit *memory_culprit; /* NULL without a wait for memory, or reclaim */
};

struct splitting {
    uint64_t from;
    uint64_t to;
    const struct clock_facts *clock;
    struct cause_shares *shares;
    uint64_t rest_ns;
};

struct doing doing_of(const struct span *span, enum doing_type type)
{
    bool is_tick = type == DOING_TICK;
    return (struct doing){
        .period = {span->place.time, is_tick ? saturating_sum(span->place.time, 1) : span->end, 0},
        .ns = span->net_ns,
        .own_ns = span->sum ? span->sum->own_ns : 0,
        .thread = span->thread,
        .row = span->row,
        .blame = span->blame,
        .stack = span->stack,
        .cpu = span->place.cpu,
        .type = type,
        .activity = (uint8_t)span->activity,
        .call = span->call,
        .is_exact = is_tick || span->stack_record || span->net_ns == span->end - span->place.time,
    };
}

void cause_shares_add(struct cause_shares *shares, struct cause_share share)
{
    struct cause_share *added = share.ns ? array_append(&shares->items, sizeof(share)) : NULL;
    shares->out_of_memory |= share.ns && !added;
    if (added)
        *added = share;
}

static bool is_rest(const struct doing *doing)
{
    return doing->type == DOING_WAIT && activity_table[doing->activity].is_idle && doing->call != CALL_TIMER &&
           doing->call != CALL_CHILD && doing->call != CALL_SOCKET;
}

static bool is_cut(const struct doing *doing, uint64_t from, uint64_t to)
{
    return !doing->is_exact && (doing->period.start < from || doing->period.end > to);
}

/* A thread with a request to serve does not rest, so a sum's idle sleep lies in its part outside. */
static double part_ns(const struct doing *doing, uint64_t from, uint64_t to)
{
    if (is_cut(doing, from, to) && doing->type == DOING_WAIT && activity_table[doing->activity].is_idle)
        return 0;
    uint64_t length = doing->period.end - doing->period.start;
    return length ? (double)doing->ns * (double)period_overlap(&doing->period, from, to) / (double)length : 0;
}

static enum cause cause_of_wait(const struct doing *wait)
{
    if (wait->call == CALL_MEMORY || wait->call == CALL_STOPPED)
        return wait->call == CALL_MEMORY ? CAUSE_MEMORY : CAUSE_STOPPED;
    switch (wait->activity) {
    case ACTIVITY_RUN_QUEUE:
        return wait->blame.by && wait->blame.by->key.name ? CAUSE_QUOTA : CAUSE_RUN_QUEUE;
    case ACTIVITY_IO_WAIT:
        return CAUSE_IO;
    case ACTIVITY_MUTEX:
        return CAUSE_MUTEX;
    case ACTIVITY_LOCK_WAIT:
        return CAUSE_LOCK;
    default:
        return is_rest(wait) ? CAUSE_UNKNOWN : CAUSE_BLOCKED;
    }
}

static enum cause cause_of_row(const struct offcpu_row *row)
{
    enum activity activity = kind_table[row->kind].activity;
    return activity == ACTIVITY_LOCK_SPIN ? CAUSE_LOCK : activity == ACTIVITY_HARDIRQ ? CAUSE_HARDIRQ : CAUSE_SOFTIRQ;
}

static bool shares_running_time(const struct doing *tick, const struct clock_facts *clock)
{
    return (!tick->row && tick->work != TICK_IN_RECLAIM) || !clock->has_measured_interrupts;
}

/* Most of a major fault can be the work of reading ahead. It goes by the limit that the thread's waits have met. */
static enum cause cause_of_tick(struct doing *tick, const struct tally_of_doings *tally)
{
    if (tick->row || tick->work == TICK_IN_OTHER_WORK || !tally->memory_culprit)
        return tick->row ? cause_of_row(tick->row) : CAUSE_RUNNING;
    tick->blame.by = tally->memory_culprit;
    return CAUSE_MEMORY;
}

static void add_to_tally(struct tally_of_doings *tally, const struct doing *doing, const struct splitting *splitting)
{
    double ns = part_ns(doing, splitting->from, splitting->to);
    bool is_loose = doing->type == DOING_ON_CPU || (doing->type == DOING_WAIT && !doing->is_exact);
    if (is_loose && ns > 0) {
        tally->loose_room_ns += doing->is_exact ? ns : (double)doing->ns;
        tally->cut_ns += is_cut(doing, splitting->from, splitting->to) ? ns : 0;
    }
    const struct culprit *by = doing->blame.by;
    if (doing->type != DOING_TICK && by && by->key.reason == BLAME_MEMORY && (by->key.name || !tally->memory_culprit))
        tally->memory_culprit = by;
    switch (doing->type) {
    case DOING_WAIT:
        *(is_loose ? &tally->loose_wait_ns : &tally->exact_wait_ns) += ns;
        tally->run_queue_ns += cause_of_wait(doing) == CAUSE_RUN_QUEUE ? ns : 0;
        break;
    case DOING_ON_CPU:
        tally->on_cpu_ns += ns;
        break;
    case DOING_INTERRUPT:
        tally->interrupt_ns += ns;
        tally->hardirq_ns += cause_of_row(doing->row) == CAUSE_HARDIRQ ? ns : 0;
        break;
    case DOING_RECLAIM:
        tally->reclaim_ns += ns;
        break;
    case DOING_BEHIND_NET_RX:
        tally->behind_net_rx_ns += ns;
        break;
    default:
        tally->all_ticks += ns;
        tally->sharing_ticks += shares_running_time(doing, splitting->clock) ? ns : 0;
    }
}

static void give(struct splitting *splitting, enum cause cause, struct doing *doing, double ns, bool is_estimated)
{
    uint64_t given_ns = at_most(saturating_round(ns), splitting->rest_ns);
    splitting->rest_ns -= given_ns;
    cause_shares_add(splitting->shares, (struct cause_share){cause, cause == CAUSE_UNKNOWN ? NULL : doing, NULL,
                                                             splitting->from, given_ns, is_estimated});
}

static double share_of(double part, double whole)
{
    return whole > 0 ? fmin(1, part / whole) : 0;
}

/* On a CPU, but for most of that time without the clock's ticks */
static double stalled_ns(const struct tally_of_doings *tally, double on_cpu_ns, const struct clock_facts *clock)
{
    double ticking_ns = on_cpu_ns - (clock->is_maskable ? tally->hardirq_ns : 0);
    double silent_ns = ticking_ns - tally->all_ticks * clock->ns_per_weight;
    double shortest_ns =
        fmax(SHORTEST_CPU_STALL_NS, FEWEST_MISSING_TICKS * (double)clock->largest_weight * clock->ns_per_weight);
    return clock->ns_per_weight > 0 && silent_ns > ticking_ns / 2 && silent_ns >= shortest_ns ? silent_ns : 0;
}

void doings_split(const struct array *doings, uint64_t from, uint64_t to, const struct clock_facts *clock,
                  struct cause_shares *shares)
{
    if (from >= to)
        return;
    struct splitting splitting = {from, to, clock, shares, to - from};
    struct tally_of_doings tally = {0};
    PERIODS_FOR_EACH(const struct doing, doing, doings, from, to)
    add_to_tally(&tally, doing, &splitting);

    /* The sums fill what the single waits leave, as far as they can. */
    double loose_ns = tally.on_cpu_ns + tally.loose_wait_ns;
    double filled_ns = fmin(fmax(0, (double)(to - from) - tally.exact_wait_ns), tally.loose_room_ns);
    double scale = loose_ns > 0 ? filled_ns / loose_ns : 0;
    bool is_rough = tally.cut_ns > loose_ns / 2 && tally.loose_wait_ns > loose_ns / 10;
    double on_cpu_ns = tally.on_cpu_ns * scale;
    double stall_ns = stalled_ns(&tally, on_cpu_ns, clock);
    double inside_scale = share_of(on_cpu_ns - stall_ns, tally.interrupt_ns + tally.reclaim_ns);
    double running_ns = on_cpu_ns - stall_ns - (tally.interrupt_ns + tally.reclaim_ns) * inside_scale;
    double net_rx_share = share_of(tally.behind_net_rx_ns, tally.run_queue_ns);

    PERIODS_FOR_EACH(struct doing, doing, doings, from, to)
    {
        double ns = part_ns(doing, from, to);
        bool is_estimated = is_cut(doing, from, to);
        if (doing->type == DOING_WAIT) {
            enum cause cause = cause_of_wait(doing);
            give(&splitting, cause, doing,
                 ns * (doing->is_exact ? 1 : scale) * (cause == CAUSE_RUN_QUEUE ? 1 - net_rx_share : 1), is_estimated);
        } else if (doing->type == DOING_BEHIND_NET_RX) {
            give(&splitting, CAUSE_SOFTIRQ, doing, ns * share_of(tally.run_queue_ns, tally.behind_net_rx_ns), false);
        } else if (doing->type == DOING_INTERRUPT || doing->type == DOING_RECLAIM) {
            give(&splitting, doing->row ? cause_of_row(doing->row) : CAUSE_MEMORY, doing, ns * inside_scale,
                 is_estimated);
        } else if (doing->type == DOING_TICK && shares_running_time(doing, clock)) {
            give(&splitting, cause_of_tick(doing, &tally), doing, running_ns * share_of(ns, tally.sharing_ticks),
                 is_rough || !clock->has_measured_interrupts || (doing->work && tally.memory_culprit));
        }
    }
    give(&splitting, CAUSE_RUNNING, NULL, tally.sharing_ticks > 0 ? 0 : running_ns, is_rough);
    give(&splitting, CAUSE_CPU_STALL, NULL, stall_ns, true);
    /* What rounding has left is no part of its own. */
    struct cause_share *last = array_at(&shares->items, shares->items.count - 1, sizeof(*last));
    if (last && splitting.rest_ns < (to - from) / 1000)
        last->ns += splitting.rest_ns;
    else
        cause_shares_add(shares, (struct cause_share){CAUSE_UNKNOWN, .start = from, .ns = splitting.rest_ns});
}

void doings_split_halts(const struct array *doings, uint64_t from, uint64_t to, struct cause_shares *shares)
{
    if (from >= to)
        return;
    struct splitting splitting = {from, to, NULL, shares, to - from};
    PERIODS_FOR_EACH(struct doing, doing, doings, from, to)
    {
        enum cause cause = doing->type == DOING_WAIT ? cause_of_wait(doing) : CAUSE_UNKNOWN;
        if (cause == CAUSE_STOPPED || cause == CAUSE_QUOTA)
            give(&splitting, cause, doing, part_ns(doing, from, to), is_cut(doing, from, to));
    }
    cause_shares_add(shares, (struct cause_share){CAUSE_UNKNOWN, .start = from, .ns = splitting.rest_ns});
}

uint64_t doings_last_rest(const struct array *doings, uint64_t from, uint64_t to)
{
    uint64_t end = from;
    PERIODS_FOR_EACH(const struct doing, doing, doings, from, to)
    {
        /* A sum's last sleep can have been at its very start. */
        if (is_rest(doing) && !is_cut(doing, from, to))
            end = at_least(end, doing->is_exact ? doing->period.end : doing->period.start + doing->ns);
    }
    return at_most(end, to);
}
