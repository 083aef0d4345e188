/* The verdict of a comparison, in words. */
#include "output/sentences.h"

#include <math.h>

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {NULL,    "same",    "gain",         "loss",
                                        "moved", "unclear", "less traffic", "more traffic"};
    return names[verdict];
}

/* A saturated service spends its saving on more packets, so its time a second can go either way. */
static const char *qualifier_of(const struct machine_change *change)
{
    const struct offcpu_change *paid = &change->paid_ns_per_second;
    const struct offcpu_change *machine = &change->ns_per_second;
    const double *shares = change->packet_shares;
    if (change->verdict == VERDICT_MOVED) {
        bool has_left = isnan(shares[0] + shares[1]) ? paid->after < paid->before : shares[1] < shares[0];
        return has_left ? " to other threads" : " to the recorded threads";
    }
    bool is_gain = change->verdict == VERDICT_GAIN;
    bool holds_in_total = (paid->after < paid->before) == is_gain && (machine->after < machine->before) == is_gain;
    return (is_gain || change->verdict == VERDICT_LOSS) && !holds_in_total ? " for each packet" : "";
}

static const char *doubt_of(const struct comparison *comparison)
{
    if (!comparison->machine.may_be_noise)
        return " The machine's total does not follow the recorded threads', and no packets were seen to move.";
    if (has_several_runs(comparison))
        return " The runs differ too much among themselves. Record more of them, in turns.";
    return " Two runs of one load can differ this much. Record three a side, in turns: --diff A1,A2,A3 B1,B2,B3.";
}

struct sentence verdict_sentence(const struct comparison *comparison)
{
    const struct machine_change *change = &comparison->machine;
    const struct offcpu_change *paid = &change->paid_ns_per_second;
    static const char *const openings[] = {
        [VERDICT_SAME] = "The softirq time is about the same",
        [VERDICT_GAIN] = "Less softirq time",
        [VERDICT_LOSS] = "More softirq time",
        [VERDICT_MOVED] = "The softirq work has moved",
        [VERDICT_UNCLEAR] = "Unclear",
        [VERDICT_LESS_TRAFFIC] = "Less softirq time, but for less traffic",
        [VERDICT_MORE_TRAFFIC] = "More softirq time, but for more traffic",
    };
    struct sentence sentence = {""};
    if (change->verdict == VERDICT_UNKNOWN)
        return sentence;
    const double *shares = change->packet_shares;
    say(&sentence,
        "%s%s: each second, the recorded threads spent %s on it before and %s after, and the machine %s and %s.",
        openings[change->verdict], qualifier_of(change), amount(paid->before).text, amount(paid->after).text,
        amount(change->ns_per_second.before).text, amount(change->ns_per_second.after).text);
    if (change->ns_per_packet.trend != OFFCPU_TREND_UNKNOWN)
        say(&sentence, " A packet cost %s and %s.", amount(change->ns_per_packet.before).text,
            amount(change->ns_per_packet.after).text);
    if (change->verdict == VERDICT_MOVED && !isnan(shares[0] + shares[1]))
        say(&sentence, " The recorded threads handled %.0f%% and %.0f%% of the packets.", 100 * shares[0],
            100 * shares[1]);
    if (change->verdict == VERDICT_UNCLEAR)
        say(&sentence, "%s", doubt_of(comparison));
    return sentence;
}

const char *verdict_of_row(const struct comparison *comparison, const struct offcpu_difference *difference)
{
    const struct offcpu_change *paid = &comparison->machine.paid_ns_per_second;
    const struct offcpu_change *row = &difference->ns_per_second;
    bool is_main_part = difference->line->kind == OFFCPU_SOFTIRQ && row->trend == OFFCPU_TREND_CHANGED &&
                        fabs(row->after - row->before) > fabs(paid->after - paid->before) / 4 &&
                        (row->after < row->before) == (paid->after < paid->before);
    return is_main_part && comparison->machine.verdict != VERDICT_SAME ? verdict_name(comparison->machine.verdict)
                                                                       : NULL;
}

const char *comparison_caution(const struct comparison *comparison)
{
    bool has_changed = false;
    for (size_t i = 0; i < comparison->count; i++) {
        const struct offcpu_difference *difference = &comparison->differences[i];
        has_changed |=
            difference->line->kind != OFFCPU_LOCK && difference->ns_per_second.trend != OFFCPU_TREND_WITHIN_ERROR;
    }
    enum verdict verdict = comparison->machine.verdict;
    if (verdict == VERDICT_GAIN && !comparison->after->machine.has_counters)
        return "The second recording does not count the work of NAPI threads and busy polling. If one of them was "
               "turned on, the gain may be none. The BPF back end of `record` counts them.";
    if (!has_changed || verdict != VERDICT_UNKNOWN ||
        (summary_covers_machine(comparison->before) && summary_covers_machine(comparison->after)))
        return NULL;
    return "These figures cover only the recorded threads and CPUs. Work can have moved to or from others, as it does "
           "with RPS, threaded NAPI or another IRQ affinity, so a fall is no proof of a saving. To know, record with "
           "the BPF back end, or compare unfiltered recordings of the whole machine (-a).";
}
