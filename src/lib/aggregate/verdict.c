#include "aggregate/verdict.h"

#include "aggregate/change.h"
#include "model/error.h"

#include <math.h>

/* Two runs of one load differ by less than this factor, and by more than a bound from within a run can tell. */
#define NOISE_FACTOR 1.25
/* What a packet costs varies more, with how many are handled together. */
#define PACKET_NOISE_FACTOR 2
#define MOVED_PACKETS_FACTOR 1.5
/* Below a thousandth of a CPU, a change is not worth a verdict. */
#define MIN_CHANGE_NS_PER_SECOND 1e6
#define MIN_PACKETS 1000

/* An unknown one is NAN. */
struct rates {
    double ns;
    double error;
    double paid_ns;
    double packets;
    double ns_per_packet;
    double packet_share; /* that the targets handled */
};

static struct rates rates_of(const struct summary *summary)
{
    const struct machine_summary *machine = &summary->machine;
    const struct offcpu_statement *statement = &summary->statement;
    double seconds = statement->end > statement->start ? (double)(statement->end - statement->start) / 1e9 : NAN;
    double packets = machine->has_counters ? (double)machine->total.counters[MACHINE_PACKETS] : NAN;
    double network_ns = (double)machine_network_ns(&machine->total);
    bool is_network = packets >= MIN_PACKETS && network_ns >= (double)machine->total.softirq_ns / 2;
    return (struct rates){
        (double)machine->total.softirq_ns / seconds,
        fmax(machine->rate_error, (double)machine->error_ns / seconds),
        (double)machine->total.paid_ns / seconds,
        packets / seconds,
        is_network ? network_ns / packets : NAN,
        is_network && machine->counts_targets ? (double)machine->total.counters[MACHINE_TARGETS_PACKETS] / packets
                                              : NAN,
    };
}

/* The machine's relative error stands for that of each of its figures. */
static struct offcpu_change machine_change_of(double before, double after, const double relative_errors[2],
                                              bool is_complete)
{
    return change_of(&(struct rate){before, before * relative_errors[0], !is_complete},
                     &(struct rate){after, after * relative_errors[1], !is_complete}, 0);
}

static bool has_fallen(double before, double after, double factor)
{
    return after * factor < before;
}

/* Of a fall of what the targets paid. For a rise, the sides are swapped. */
static enum verdict judge_fall(const struct rates *high, const struct rates *low)
{
    double paid_fall = high->paid_ns - low->paid_ns;
    bool is_noisy = error_of_independent(high->error, low->error) > paid_fall;
    enum verdict moved = is_noisy ? VERDICT_UNCLEAR : VERDICT_MOVED;
    /* The machine's total can fall then too, since a client that waits for each answer may send less. */
    if (has_fallen(high->packet_share, low->packet_share, MOVED_PACKETS_FACTOR))
        return moved;
    /* The targets have less to do because someone else has become slow. */
    if (has_fallen(low->ns_per_packet, high->ns_per_packet, PACKET_NOISE_FACTOR))
        return VERDICT_LOSS;
    bool is_cheaper = has_fallen(high->paid_ns / high->packets, low->paid_ns / low->packets, NOISE_FACTOR);
    if (!isnan(high->ns_per_packet) && has_fallen(high->packets, low->packets, NOISE_FACTOR) && !is_cheaper)
        return VERDICT_LESS_TRAFFIC;
    if (high->ns - low->ns < paid_fall / 2)
        return moved;
    return is_noisy && isnan(high->packet_share + low->packet_share) ? VERDICT_UNCLEAR : VERDICT_GAIN;
}

static bool has_lost_packets(const struct rates *old, const struct rates *new)
{
    return old->packet_share >= 0.1 &&
           has_fallen(old->packet_share * old->packets, new->packet_share *new->packets, 10) &&
           has_fallen(old->packet_share, new->packet_share, 10);
}

static enum verdict opposite_of(enum verdict verdict)
{
    if (verdict == VERDICT_GAIN || verdict == VERDICT_LOSS)
        return verdict == VERDICT_GAIN ? VERDICT_LOSS : VERDICT_GAIN;
    return verdict == VERDICT_LESS_TRAFFIC ? VERDICT_MORE_TRAFFIC : verdict;
}

static enum verdict judge(const struct rates *old, const struct rates *new, const struct machine_change *change)
{
    const struct offcpu_change *paid = &change->paid_ns_per_second;
    if (paid->trend == OFFCPU_TREND_UNKNOWN)
        return VERDICT_UNKNOWN;
    bool has_changed =
        paid->trend == OFFCPU_TREND_CHANGED && fabs(paid->after - paid->before) >= MIN_CHANGE_NS_PER_SECOND;
    enum verdict verdict = VERDICT_SAME;
    if (has_changed && has_fallen(paid->before, paid->after, NOISE_FACTOR))
        verdict = judge_fall(old, new);
    else if (has_changed && has_fallen(paid->after, paid->before, NOISE_FACTOR))
        verdict = opposite_of(judge_fall(new, old));
    if (verdict != VERDICT_SAME && verdict != VERDICT_LESS_TRAFFIC && verdict != VERDICT_MORE_TRAFFIC)
        return verdict;

    /* Handing the packets over can cost the targets as much as handling them did. */
    if (has_lost_packets(old, new) || has_lost_packets(new, old))
        return VERDICT_MOVED;
    /* A saturated service spends what it saves on more packets. */
    if (has_fallen(old->ns_per_packet, new->ns_per_packet, PACKET_NOISE_FACTOR))
        return VERDICT_GAIN;
    return has_fallen(new->ns_per_packet, old->ns_per_packet, PACKET_NOISE_FACTOR) ? VERDICT_LOSS : verdict;
}

struct machine_change compare_machines(const struct summary *before, const struct summary *after)
{
    struct machine_change change = {.is_known = before->machine.is_known && after->machine.is_known};
    if (!change.is_known)
        return change;
    const struct rates old = rates_of(before);
    const struct rates new = rates_of(after);
    const double errors[] = {old.ns > 0 ? old.error / old.ns : 0, new.ns > 0 ? new.error / new.ns : 0};
    bool is_comparable = (summary_bias(&before->statement, OFFCPU_SOFTIRQ, NULL) == BIAS_INFLATED) ==
                         (summary_bias(&after->statement, OFFCPU_SOFTIRQ, NULL) == BIAS_INFLATED);
    bool is_complete = is_comparable && !before->machine.is_lower_bound && !after->machine.is_lower_bound;
    change.ns_per_second = machine_change_of(old.ns, new.ns, errors, is_complete);
    change.paid_ns_per_second =
        machine_change_of(old.paid_ns, new.paid_ns, errors,
                          is_complete && !before->coverage.lacks_records && !after->coverage.lacks_records);
    change.ns_per_packet = machine_change_of(old.ns_per_packet, new.ns_per_packet, errors, is_complete);
    change.packets_per_second = machine_change_of(old.packets, new.packets, errors, true);
    change.packet_shares[0] = old.packet_share;
    change.packet_shares[1] = new.packet_share;
    change.verdict = judge(&old, &new, &change);
    return change;
}
