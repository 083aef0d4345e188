/* The findings about totals, in words. */
#include "output/sentences.h"

#include "output/blame.h"

#define SOLE_CULPRIT_SHARE 0.9

static void say_netfilter(struct sentence *sentence, const struct finding *finding)
{
    bool is_own = finding->cause == CAUSE_NETFILTER;
    say(sentence, "Netfilter takes %.0f%% of %s NET_RX softirq time, %s of %s%s: %s.",
        100 * (double)finding->cost_ns / (double)finding->whole_ns, is_own ? "the" : "the machine's",
        amount((double)finding->cost_ns).text, amount((double)finding->whole_ns).text,
        is_own ? "" : ", in threads that were not recorded", cure_for(CAUSE_NETFILTER));
}

static void say_other_traffic(struct sentence *sentence, const struct finding *finding)
{
    say(sentence, " to softirqs for traffic that it did not cause");
    if (finding->others_softirq_ns)
        say(sentence, " (they interrupted it for %s, and it waited up to %s for those in other threads)",
            amount((double)(finding->cost_ns - finding->others_softirq_ns)).text,
            amount((double)finding->others_softirq_ns).text);
    else
        say(sentence, ", which ran on its CPU");
    say(sentence, ": %s.", cure_for(CAUSE_OTHER_TRAFFIC));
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
    say(sentence, ": %s%s.", cure_for(CAUSE_RUN_QUEUE),
        knows_quota ? "" : ", and check its cgroup's cpu.stat for throttling");
}

static void say_quota(struct sentence *sentence, const struct finding *finding)
{
    const char *cgroup = *finding->culprits ? finding->culprits[0]->by.who.cgroup : NULL;
    say(sentence, " throttled by its cgroup's CPU quota%s%s%s: %s.", cgroup ? " (" : "", cgroup ? cgroup : "",
        cgroup ? ")" : "", cure_for(CAUSE_QUOTA));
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
        say(sentence, ": %s.", cure_for(CAUSE_MUTEX));
    else
        say(sentence, ". No holder was seen to release it for most of that time: if the wait is still open, look for a "
                      "deadlock.");
}

static void say_blocked(struct sentence *sentence, const struct finding *finding)
{
    say_wait(sentence, finding, "was blocked for",
             label_text_of("%s%s", place_of(finding).text, has_one_culprit(finding) ? "," : "").text);
    say(sentence, ": %s.", cure_for(CAUSE_BLOCKED));
}

static void say_memory(struct sentence *sentence, const struct finding *finding)
{
    say(sentence, " to page faults, reclaim and compaction");
    if (*finding->culprits && finding->culprits[0]->total_ns >= finding->cost_ns / 2)
        say(sentence, ", under its cgroup's limit (%s): " MEMORY_LIMIT_CURE ".",
            culprit_label(&finding->culprits[0]->by).text);
    else
        say(sentence, ": %s.", cure_for(CAUSE_MEMORY));
}

static void say_io(struct sentence *sentence, const struct summary *summary, const struct finding *finding)
{
    if (finding->wait && is_in_fsync(finding->wait->shown.stack))
        say(sentence, " waiting for I/O, with fsync as the costliest stack: " FSYNC_CURE ".");
    else if (*finding->culprits)
        say(sentence,
            " waiting for I/O, while its cgroup's limit (%s) keeps its page cache small: if it reads the same data "
            "again, raise that limit.",
            culprit_label(&finding->culprits[0]->by).text);
    else
        say(sentence, " %s: %s.",
            summary->coverage.guesses_io ? "in uninterruptible sleep, which is usually I/O" : "waiting for I/O",
            cure_for(CAUSE_IO));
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
        say(sentence, " stopped or frozen: %s.", cure_for(CAUSE_STOPPED));
    else if (finding->cause == CAUSE_MEMORY)
        say_memory(sentence, finding);
    else
        say(sentence, " to kernel locks: %s.", cure_for(CAUSE_LOCK));
}

struct sentence total_sentence(const struct summary *summary, const struct finding *finding)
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
