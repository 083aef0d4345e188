#include "output/sentences.h"

#include "output/blame.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#define SOLE_CULPRIT_SHARE 0.9
#define MAX_FUNCTION_WIDTH 60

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

static bool has_one_culprit(const struct finding *finding)
{
    return *finding->culprits &&
           (double)finding->culprits[0]->total_ns >= SOLE_CULPRIT_SHARE * (double)finding->cost_ns;
}

static void say_share(struct sentence *sentence, const struct finding *finding)
{
    say(sentence, ", %.0f%% of its active time", 100 * (double)finding->cost_ns / (double)finding->whole_ns);
}

/* As "NAME waited 1 s for a CPU behind gzip (pid 7), 50% of its active time" */
static void say_wait(struct sentence *sentence, const struct finding *finding, const char *verb, const char *object)
{
    say(sentence, "%s %s %s%s", pool_label(finding->pool).text, verb, amount((double)finding->cost_ns).text, object);
    if (has_one_culprit(finding))
        say(sentence, " %s", blame_phrase(&finding->culprits[0]->by).text);
    say_share(sentence, finding);
    for (size_t i = 0; i < 2 && finding->culprits[i] && !has_one_culprit(finding); i++)
        say(sentence, "%s %s%s%s %s", i ? " and" : ",", finding->culprits[i]->method == OFFCPU_MEASURED ? "" : "about ",
            amount((double)finding->culprits[i]->total_ns).text, i ? "" : " of it",
            blame_phrase(&finding->culprits[i]->by).text);
}

static void say_run_queue(struct sentence *sentence, const struct finding *finding)
{
    bool knows_quota = finding->pool->sum.details.has_throttled;
    say_wait(sentence, finding, "waited",
             knows_quota && !*finding->culprits ? " for a CPU that other threads held" : " for a CPU");
    if (finding->others_softirq_ns > finding->cost_ns / 4)
        say(sentence, " (up to %s of it for the softirqs of their traffic)",
            amount((double)finding->others_softirq_ns).text);
    say(sentence, ": give it a CPU of its own (taskset, cpuset) or a higher priority, or run fewer threads there%s.",
        knows_quota ? "" : ", and check its cgroup's cpu.stat for throttling");
}

static void say_quota(struct sentence *sentence, const struct finding *finding)
{
    const char *cgroup = *finding->culprits ? finding->culprits[0]->by.who.cgroup : NULL;
    say(sentence,
        " throttled by its cgroup's CPU quota%s%s%s: raise the limit (cpu.max, cpu.cfs_quota_us or the "
        "container's), or remove it.",
        cgroup ? " (" : "", cgroup ? cgroup : "", cgroup ? ")" : "");
}

static struct label_text place_of(const struct finding *finding)
{
    const char *caller = finding->caller;
    return caller ? label_text_of(" in %.*s", cut_at(caller, MAX_FUNCTION_WIDTH), caller) : (struct label_text){""};
}

static void say_mutex(struct sentence *sentence, const struct finding *finding)
{
    say_wait(sentence, finding, "waited", label_text_of("%s for a mutex", place_of(finding).text).text);
    if (*finding->culprits)
        say(sentence, ": hold it for less time, or split what it guards.");
    else
        say(sentence, ". No holder was seen to release it for most of that time: if the wait is still open, look for a "
                      "deadlock.");
}

static void say_blocked(struct sentence *sentence, const struct finding *finding)
{
    say_wait(sentence, finding, "was blocked for",
             label_text_of("%s%s", place_of(finding).text, has_one_culprit(finding) ? "," : "").text);
    say(sentence, ": see what it waits for there.");
}

static void say_memory(struct sentence *sentence, const struct finding *finding)
{
    say(sentence, " to page faults, reclaim and compaction");
    if (*finding->culprits && finding->culprits[0]->total_ns >= finding->cost_ns / 2)
        say(sentence, ", under its cgroup's limit (%s): raise that limit, or use less memory.",
            culprit_label(&finding->culprits[0]->by).text);
    else
        say(sentence, ": keep its pages in memory (mlock, less swap), or give the machine more of it.");
}

static void say_io(struct sentence *sentence, const struct summary *summary, const struct finding *finding)
{
    const char *stack = finding->wait ? finding->wait->shown.stack : "";
    if (strstr(stack, "fsync") || strstr(stack, "fdatasync") || strstr(stack, "_sync_file"))
        say(sentence, " waiting for I/O, with fsync as the costliest stack: sync less often or in batches, sync in "
                      "another thread, or use a faster disk.");
    else if (*finding->culprits)
        say(sentence,
            " waiting for I/O, while its cgroup's limit (%s) keeps its page cache small: if it reads the same data "
            "again, raise that limit.",
            culprit_label(&finding->culprits[0]->by).text);
    else
        say(sentence, " %s: use a faster disk or more cache, or do the I/O in another thread.",
            summary->coverage.guesses_io ? "in uninterruptible sleep, which is usually I/O" : "waiting for I/O");
}

static void say_loss(struct sentence *sentence, const struct summary *summary, const struct finding *finding)
{
    say(sentence, "%s loses %s", pool_label(finding->pool).text, amount((double)finding->cost_ns).text);
    say_share(sentence, finding);
    say(sentence, ",");
    if (finding->cause == CAUSE_OTHER_TRAFFIC)
        say_other_traffic(sentence, finding);
    else if (finding->cause == CAUSE_QUOTA)
        say_quota(sentence, finding);
    else if (finding->cause == CAUSE_IO)
        say_io(sentence, summary, finding);
    else if (finding->cause == CAUSE_STOPPED)
        say(sentence, " stopped or frozen: find who sends it SIGSTOP, traces it, or freezes its cgroup.");
    else if (finding->cause == CAUSE_MEMORY)
        say_memory(sentence, finding);
    else
        say(sentence,
            " to kernel locks: find the callers with --by caller, and let fewer threads share what those lock.");
}

struct sentence finding_sentence(const struct summary *summary, const struct finding *finding)
{
    struct sentence sentence = {""};
    if (!finding->pool)
        say_netfilter(&sentence, finding);
    else if (finding->cause == CAUSE_RUN_QUEUE)
        say_run_queue(&sentence, finding);
    else if (finding->cause == CAUSE_MUTEX)
        say_mutex(&sentence, finding);
    else if (finding->cause == CAUSE_BLOCKED)
        say_blocked(&sentence, finding);
    else
        say_loss(&sentence, summary, finding);
    return sentence;
}

const char *cause_name(enum cause cause)
{
    static const char *const names[CAUSE_COUNT] = {"netfilter", "netfilter", "other_traffic", "run_queue",
                                                   "quota",     "io",        "lock",          "mutex",
                                                   "memory",    "blocked",   "stopped"};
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
