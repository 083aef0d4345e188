/*
 * A host's speed changes from run to run, and with it the traffic and what each packet costs. It moves the program's
 * own time too. So a cost has changed only if it has done so by itself, and also beside the targets' running time.
 */
#include "aggregate/verdict.h"

#include <math.h>

/* Two runs of one load differ by less than this in a cost beside the running time, and in a packet's cost alone. */
#define COST_NOISE_FACTOR 2
#define PACKET_NOISE_FACTOR 3
/* Packets are counted. They tell what the load was, and where it went. */
#define TRAFFIC_FACTOR 1.5
/* Runs that follow each other agree better than their side agrees with a later one. */
#define DRIFT_FACTOR 1.15
#define SAME_FACTOR 1.25
/* Below a thousandth of a CPU, a change is not worth a verdict. */
#define MIN_CHANGE_NS_PER_SECOND 1e6
#define MIN_PACKETS 1000
/* Of the machine's packets. Less than this counts as none. */
#define MIN_PACKET_SHARE 0.01
#define MIN_MOVED_SHARE 0.1

enum figure {
    /* A second */
    MACHINE_NS,
    PAID_NS,
    PACKETS,
    RUNNING_SECONDS, /* of the targets */

    NS_PER_PACKET,   /* of the machine's network work */
    PAID_PER_PACKET, /* that the targets handled */
    PACKET_SHARE,    /* likewise */

    /* For a second of the targets' running time, or of the recording if that is unknown */
    RELATIVE_MACHINE_NS,
    RELATIVE_PAID_NS,
    RELATIVE_OWN_PACKETS,
    FIGURE_COUNT,
};

struct side {
    struct rates figures[FIGURE_COUNT];
    bool is_network; /* most of the machine's softirq time, in every run */
};

static double seconds_of(const struct summary *run)
{
    return run->statement.end > run->statement.start ? (double)(run->statement.end - run->statement.start) / 1e9 : NAN;
}

static double running_seconds_of(const struct summary *summary)
{
    double ns = 0;
    const struct pool *pool;
    for (size_t i = 0; (pool = pools_at(&summary->pools, i)); i++)
        ns += pool->sum.thread->serves_interrupts ? 0 : (double)pool->sum.uses.ns[OFFCPU_USE_RUNNING];
    return ns / 1e9;
}

static bool know_running_time(const struct runs sides[2])
{
    bool is_known = true;
    for (size_t side = 0; side < 2; side++) {
        for (size_t run = 0; run < sides[side].count; run++)
            is_known &= running_seconds_of(sides[side].items[run]) > 0;
    }
    return is_known;
}

/* The machine's relative error within the run stands for that of each figure. */
static void add_run(struct side *side, const struct summary *summary, bool knows_running, bool is_comparable)
{
    const struct machine_summary *machine = &summary->machine;
    const uint64_t *counters = machine->total.counters;
    double seconds = seconds_of(summary);
    double running = knows_running ? running_seconds_of(summary) : seconds;
    double ns = (double)machine->total.softirq_ns;
    double paid_ns = (double)machine->total.paid_ns;
    double network_ns = (double)machine_network_ns(&machine->total);
    double packets = machine->has_counters ? (double)counters[MACHINE_PACKETS] : NAN;
    bool has_packets = packets >= MIN_PACKETS && network_ns >= ns / 2;
    double own_packets = has_packets && machine->counts_targets ? (double)counters[MACHINE_TARGETS_PACKETS] : NAN;
    bool has_own_packets = own_packets >= MIN_PACKETS && own_packets >= MIN_PACKET_SHARE * packets;
    const double values[FIGURE_COUNT] = {
        [MACHINE_NS] = ns / seconds,
        [PAID_NS] = paid_ns / seconds,
        [PACKETS] = packets / seconds,
        [RUNNING_SECONDS] = running / seconds,
        [NS_PER_PACKET] = has_packets ? network_ns / packets : NAN,
        [PAID_PER_PACKET] = has_own_packets ? paid_ns / own_packets : NAN,
        [PACKET_SHARE] = own_packets / packets,
        [RELATIVE_MACHINE_NS] = ns / running,
        [RELATIVE_PAID_NS] = paid_ns / running,
        [RELATIVE_OWN_PACKETS] = own_packets / running,
    };
    double error = ns > 0 ? fmax(machine->rate_error * seconds, (double)machine->error_ns) / ns : 0;
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        bool is_lower_bound = (figure != PACKETS && (!is_comparable || machine->is_lower_bound)) ||
                              (figure == PAID_NS && summary->coverage.lacks_records);
        struct rates *rates = &side->figures[figure];
        rates->items[rates->count++] = (struct rate){values[figure], values[figure] * error, is_lower_bound};
    }
    side->is_network &= network_ns >= ns / 2;
}

static struct offcpu_change change_in(const struct side *before, const struct side *after, enum figure figure)
{
    return change_of(&before->figures[figure], &after->figures[figure], 0);
}

static bool is_known(const struct side *first, const struct side *second, enum figure figure)
{
    return change_in(first, second, figure).trend != OFFCPU_TREND_UNKNOWN;
}

/* The mean has, and every run lies below all of the other side. */
static bool has_fallen_by(const struct side *high, const struct side *low, enum figure figure, double factor)
{
    const struct offcpu_change change = change_in(high, low, figure);
    double lowest_high = INFINITY;
    for (size_t i = 0; i < high->figures[figure].count; i++)
        lowest_high = fmin(lowest_high, high->figures[figure].items[i].value);
    bool overlaps = false;
    for (size_t i = 0; i < low->figures[figure].count; i++)
        overlaps |= low->figures[figure].items[i].value >= lowest_high;
    return change.after * factor < change.before && !overlaps;
}

/* Noise multiplies a figure, so this compares logarithms. */
static bool has_fallen_beyond_spread(const struct side *high, const struct side *low, enum figure figure)
{
    struct tally logarithms[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        const struct rates *rates = &(side ? low : high)->figures[figure];
        for (size_t i = 0; i < rates->count; i++)
            tally_add(&logarithms[side], log(rates->items[i].value));
    }
    double fall = tally_mean(&logarithms[0]) - tally_mean(&logarithms[1]);
    double degrees = logarithms[0].count + logarithms[1].count - 2;
    return degrees >= 2 && isfinite(fall) && fall > log(DRIFT_FACTOR) &&
           fall > student_99(degrees) * standard_error_between(&logarithms[0], &logarithms[1]);
}

static bool has_fallen(const struct side *high, const struct side *low, enum figure figure)
{
    bool is_count = figure == PACKETS || figure == PACKET_SHARE || figure == RELATIVE_OWN_PACKETS;
    return has_fallen_by(high, low, figure, is_count ? TRAFFIC_FACTOR : COST_NOISE_FACTOR) ||
           has_fallen_beyond_spread(high, low, figure);
}

static bool is_within(const struct side *first, const struct side *second, enum figure figure, double factor)
{
    const struct offcpu_change change = change_in(first, second, figure);
    return !(change.after * factor < change.before) && !(change.before * factor < change.after);
}

static bool is_small(const struct side *first, const struct side *second, enum figure figure)
{
    const struct offcpu_change change = change_in(first, second, figure);
    return fmax(change.before, change.after) < MIN_CHANGE_NS_PER_SECOND;
}

/*
 * A share also falls when others get more traffic, but then the targets still handle theirs. Their running time for a
 * packet is a cost that changes with the load, so a small step in it counts only under the same load.
 */
static bool have_packets_left(const struct side *high, const struct side *low)
{
    const struct offcpu_change share = change_in(high, low, PACKET_SHARE);
    bool has_same_load =
        is_within(high, low, PACKETS, SAME_FACTOR) && is_within(high, low, RUNNING_SECONDS, SAME_FACTOR);
    return share.before - share.after >= MIN_MOVED_SHARE && has_fallen(high, low, PACKET_SHARE) &&
           (has_same_load ? has_fallen(high, low, RELATIVE_OWN_PACKETS)
                          : has_fallen_by(high, low, RELATIVE_OWN_PACKETS, PACKET_NOISE_FACTOR));
}

/* Whoever pays. Another mix of the targets' traffic and others' would change the average too. */
static bool has_machine_saved(const struct side *high, const struct side *low)
{
    const struct offcpu_change share = change_in(high, low, PACKET_SHARE);
    bool has_same_mix =
        fmax(share.before, share.after) < MIN_PACKET_SHARE || is_within(high, low, PACKET_SHARE, DRIFT_FACTOR);
    return has_same_mix && !is_small(high, low, MACHINE_NS) &&
           (has_fallen_by(high, low, NS_PER_PACKET, PACKET_NOISE_FACTOR) ||
            (has_fallen(high, low, NS_PER_PACKET) && has_fallen(high, low, RELATIVE_MACHINE_NS)));
}

static bool have_targets_saved(const struct side *high, const struct side *low)
{
    enum figure cost = is_known(high, low, PAID_PER_PACKET) ? PAID_PER_PACKET : PAID_NS;
    /* Without their packets, less traffic would pass for a saving, and a sampled figure has an error of its own. */
    bool is_told = cost == PAID_PER_PACKET ||
                   (!has_fallen(high, low, PACKETS) && change_in(high, low, PAID_NS).trend == OFFCPU_TREND_CHANGED);
    return is_told && !is_small(high, low, PAID_NS) && has_fallen(high, low, cost) &&
           has_fallen(high, low, RELATIVE_PAID_NS);
}

/* Without the targets' packets, only the machine's total tells whether others now do that work. */
static enum verdict judge_saving(const struct side *high, const struct side *low, enum verdict saving)
{
    const struct offcpu_change paid = change_in(high, low, RELATIVE_PAID_NS);
    const struct offcpu_change machine = change_in(high, low, RELATIVE_MACHINE_NS);
    if (is_known(high, low, PAID_PER_PACKET) || machine.before - machine.after >= (paid.before - paid.after) / 2)
        return saving;
    bool counts_packets = is_known(high, low, PACKET_SHARE);
    return high->is_network && low->is_network && !counts_packets ? VERDICT_MOVED : VERDICT_UNCLEAR;
}

/* If a packet became much dearer, that may be why there are fewer. */
static bool has_less_traffic(const struct side *high, const struct side *low)
{
    return is_known(high, low, NS_PER_PACKET) && has_fallen(high, low, PACKETS) &&
           !has_fallen_by(low, high, NS_PER_PACKET, COST_NOISE_FACTOR) &&
           has_fallen_by(high, low, PAID_NS, SAME_FACTOR);
}

static enum verdict judge(const struct side *before, const struct side *after, bool *may_be_noise)
{
    if (!is_known(before, after, PAID_NS))
        return VERDICT_UNKNOWN;
    if (have_packets_left(before, after) || have_packets_left(after, before))
        return VERDICT_MOVED;
    if (has_machine_saved(before, after))
        return VERDICT_GAIN;
    if (has_machine_saved(after, before))
        return VERDICT_LOSS;
    if (have_targets_saved(before, after))
        return judge_saving(before, after, VERDICT_GAIN);
    if (have_targets_saved(after, before))
        return judge_saving(after, before, VERDICT_LOSS);
    if (has_less_traffic(before, after))
        return VERDICT_LESS_TRAFFIC;
    if (has_less_traffic(after, before))
        return VERDICT_MORE_TRAFFIC;
    *may_be_noise = !(is_small(before, after, PAID_NS) || is_within(before, after, PAID_NS, SAME_FACTOR)) ||
                    !is_within(before, after, NS_PER_PACKET, SAME_FACTOR);
    return *may_be_noise ? VERDICT_UNCLEAR : VERDICT_SAME;
}

struct machine_change compare_machines(const struct runs sides[2])
{
    struct side figures[2] = {{.is_network = true}, {.is_network = true}};
    bool knows_running = know_running_time(sides);
    bool is_comparable = are_equally_inflated(sides, OFFCPU_SOFTIRQ, NULL);
    for (size_t side = 0; side < 2; side++) {
        for (size_t run = 0; run < sides[side].count; run++) {
            const struct summary *summary = sides[side].items[run];
            if (!summary->machine.is_known)
                return (struct machine_change){0};
            add_run(&figures[side], summary, knows_running, is_comparable);
        }
    }
    const struct offcpu_change share = change_in(&figures[0], &figures[1], PACKET_SHARE);
    struct machine_change change = {
        .is_known = true,
        .ns_per_second = change_in(&figures[0], &figures[1], MACHINE_NS),
        .paid_ns_per_second = change_in(&figures[0], &figures[1], PAID_NS),
        .ns_per_packet = change_in(&figures[0], &figures[1], NS_PER_PACKET),
        .packets_per_second = change_in(&figures[0], &figures[1], PACKETS),
        .packet_shares = {share.before, share.after},
    };
    change.verdict = judge(&figures[0], &figures[1], &change.may_be_noise);
    return change;
}

static double paid_rate_of(const struct summary *run)
{
    return (double)run->machine.total.paid_ns / seconds_of(run);
}

const struct summary *typical_run(const struct runs *runs)
{
    for (size_t i = 0; i < runs->count; i++) {
        size_t rank = 0;
        for (size_t other = 0; other < runs->count; other++) {
            int order = COMPARE(paid_rate_of(runs->items[other]), paid_rate_of(runs->items[i]));
            rank += order < 0 || (!order && other < i);
        }
        if (rank == runs->count / 2)
            return runs->items[i];
    }
    return runs->items[0];
}
