#include "output/sentences.h"

#include "output/cells.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void say(struct sentence *sentence, const char *format, ...)
{
    size_t length = strlen(sentence->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence->text + length, sizeof(sentence->text) - length, format, arguments);
    va_end(arguments);
}

static struct cell amount(double ns)
{
    struct cell cell = rough_duration_cell(ns);
    size_t length = strlen(cell.text);
    if (cell.text[length - 1] == ' ')
        cell.text[length - 1] = '\0';
    return cell;
}

static void say_netfilter(struct sentence *sentence, const struct finding *finding)
{
    bool is_own = finding->cause == CAUSE_NETFILTER;
    say(sentence,
        "Netfilter takes %.0f%% of %s NET_RX softirq time, %s of %s%s: shorten the firewall's nftables or iptables "
        "chains, move long lists into sets or maps, and accept established connections first.",
        100 * (double)finding->cost_ns / (double)finding->whole_ns, is_own ? "the" : "the machine's",
        amount((double)finding->cost_ns).text, amount((double)finding->whole_ns).text,
        is_own ? "" : ", in threads that were not recorded");
}

static void say_other_traffic(struct sentence *sentence, const struct finding *finding)
{
    say(sentence, " to softirqs from traffic outside its own calls");
    if (finding->others_softirq_ns)
        say(sentence, " (%s landed on it, and it waited up to %s for those in other threads)",
            amount((double)(finding->cost_ns - finding->others_softirq_ns)).text,
            amount((double)finding->others_softirq_ns).text);
    else
        say(sentence, ", which landed on its CPU");
    say(sentence, ": steer the packets to other CPUs (IRQ affinity, RPS), or move it away from them.");
}

static void say_run_queue(struct sentence *sentence, const struct finding *finding)
{
    bool knows_quota = finding->pool->sum.details.has_throttled;
    say(sentence, " in the run queue, waiting for a CPU%s", knows_quota ? " that other threads held" : "");
    if (finding->others_softirq_ns > finding->cost_ns / 4)
        say(sentence, " (up to %s of it for the softirqs of their traffic)",
            amount((double)finding->others_softirq_ns).text);
    say(sentence, ": give it a CPU of its own (taskset, cpuset) or a higher priority, or run fewer threads there%s.",
        knows_quota ? "" : ", and check its cgroup's cpu.stat for throttling");
}

static void say_io(struct sentence *sentence, const struct summary *summary, const struct finding *finding)
{
    const char *stack = finding->wait ? finding->wait->stack : "";
    if (strstr(stack, "fsync") || strstr(stack, "fdatasync") || strstr(stack, "_sync_file"))
        say(sentence, " waiting for I/O, with fsync as the costliest stack: sync less often or in batches, sync in "
                      "another thread, or use a faster disk.");
    else
        say(sentence, " %s: use a faster disk or more cache, or do the I/O in another thread.",
            summary->coverage.guesses_io ? "in uninterruptible sleep, which is usually I/O" : "waiting for I/O");
}

struct sentence finding_sentence(const struct summary *summary, const struct finding *finding)
{
    struct sentence sentence = {""};
    const struct pool *pool = finding->pool;
    if (!pool) {
        say_netfilter(&sentence, finding);
        return sentence;
    }
    say(&sentence, "%s loses %s, %.0f%% of its active time,", pool_label(pool).text,
        amount((double)finding->cost_ns).text, 100 * (double)finding->cost_ns / (double)finding->whole_ns);
    if (finding->cause == CAUSE_OTHER_TRAFFIC)
        say_other_traffic(&sentence, finding);
    else if (finding->cause == CAUSE_RUN_QUEUE)
        say_run_queue(&sentence, finding);
    else if (finding->cause == CAUSE_QUOTA)
        say(&sentence, " throttled by its cgroup's CPU quota: raise the limit (cpu.max, cpu.cfs_quota_us or the "
                       "container's), or remove it.");
    else if (finding->cause == CAUSE_IO)
        say_io(&sentence, summary, finding);
    else
        say(&sentence,
            " to kernel locks: find the callers with --by caller, and let fewer threads share what those lock.");
    return sentence;
}

const char *cause_name(enum cause cause)
{
    static const char *const names[CAUSE_COUNT] = {"netfilter", "netfilter", "other_traffic", "run_queue",
                                                   "quota",     "io",        "lock"};
    return names[cause];
}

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
        return has_left ? " to other threads" : " to the targets";
    }
    bool is_gain = change->verdict == VERDICT_GAIN;
    bool holds_in_total = (paid->after < paid->before) == is_gain && (machine->after < machine->before) == is_gain;
    return (is_gain || change->verdict == VERDICT_LOSS) && !holds_in_total ? " for each packet" : "";
}

static const char *doubt_of(const struct comparison *comparison)
{
    if (!comparison->machine.may_be_noise)
        return " The machine's total does not follow the targets', and no packets were seen to move.";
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
    say(&sentence, "%s%s: each second, the targets paid %s before and %s after, and the machine %s and %s.",
        openings[change->verdict], qualifier_of(change), amount(paid->before).text, amount(paid->after).text,
        amount(change->ns_per_second.before).text, amount(change->ns_per_second.after).text);
    if (change->ns_per_packet.trend != OFFCPU_TREND_UNKNOWN)
        say(&sentence, " A packet cost %s and %s.", amount(change->ns_per_packet.before).text,
            amount(change->ns_per_packet.after).text);
    if (change->verdict == VERDICT_MOVED && !isnan(shares[0] + shares[1]))
        say(&sentence, " The targets handled %.0f%% and %.0f%% of the packets.", 100 * shares[0], 100 * shares[1]);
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
