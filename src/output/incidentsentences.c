/* Incidents and their findings, in words. */
#include "output/sentences.h"

#include "output/blame.h"

#include <inttypes.h>

#define LEAST_SOLE_SHARE 0.6
#define LEAST_RECORDED_SHARE 0.9
#define FEWEST_NETFILTER_TICKS 5

static struct label_text function_label(const char *function)
{
    return shortened(function, MAX_FUNCTION_WIDTH);
}

static const char *name_of(const struct thread *thread)
{
    return thread->name ? thread->name : "a thread";
}

/* As "copy (called by save)", with the word before it */
static void say_function(struct sentence *sentence, const char *word, const struct incident_part *part)
{
    if (!part->function)
        return;
    say(sentence, "%s%s", word, function_label(part->function).text);
    if (part->callee || part->caller)
        say(sentence, " (%s %s)", part->callee ? "mostly in" : "called by",
            function_label(part->callee ? part->callee : part->caller).text);
}

static void say_culprit(struct sentence *sentence, const char *separator, const struct incident_part *part)
{
    if (blamed_is_known(&part->by))
        say(sentence, "%s%s", separator, blame_phrase(&part->by).text);
}

static bool is_netfilter(const struct incident *incident)
{
    return incident->netfilter_ticks >= FEWEST_NETFILTER_TICKS &&
           incident->netfilter_ticks > incident->softirq_ticks / 2;
}

static bool is_network(const struct incident_part *part)
{
    return strncmp(part->by.who.name, "NET_", strlen("NET_")) == 0;
}

static bool is_others_traffic(const struct incident *incident, const struct incident_part *part)
{
    return is_network(part) && incident->own_softirq_ns < part->ns / 2;
}

static void say_softirq(struct sentence *sentence, const struct incident *incident, const struct incident_part *part)
{
    say(sentence, "lost its CPU to the kernel's work on %s (softirq %s)%s",
        !is_network(part)                   ? "interrupts"
        : is_others_traffic(incident, part) ? "other traffic"
                                            : "its own packets",
        part->by.who.name, is_netfilter(incident) ? ", mostly in netfilter" : "");
}

/* What the thread did, after its name */
static void say_cause(struct sentence *sentence, const struct incident *incident, const struct incident_part *part)
{
    const struct culprit_key *who = &part->by.who;
    switch (part->cause) {
    case CAUSE_RUNNING:
        say(sentence, "%s", part->function ? "" : "ran, in code that has no name or was not sampled");
        say_function(sentence, "ran ", part);
        break;
    case CAUSE_SOFTIRQ:
        say_softirq(sentence, incident, part);
        break;
    case CAUSE_HARDIRQ:
        say(sentence, "was interrupted (hardirq %s)", who->name);
        break;
    case CAUSE_LOCK:
        say(sentence, "waited for a lock of the kernel");
        say_function(sentence, " in ", part);
        break;
    case CAUSE_RUN_QUEUE:
        say(sentence, "waited for a CPU");
        say_culprit(sentence, " ", part);
        break;
    case CAUSE_QUOTA:
        say(sentence, "was throttled by the CPU quota of %s%s", who->cgroup ? "the cgroup " : "its cgroup",
            who->cgroup ? who->cgroup : "");
        break;
    case CAUSE_IO:
        say(sentence, "waited for a disk%s",
            is_in_fsync(part->stack) && !is_in_fsync(part->function) ? ", as for an fsync," : "");
        say_function(sentence, " in ", part);
        break;
    case CAUSE_MEMORY:
        say(sentence, "waited for memory (page faults, reclaim)");
        say_culprit(sentence, " ", part);
        break;
    case CAUSE_MUTEX:
        say(sentence, "waited for a mutex");
        say_culprit(sentence, who->reason == BLAME_MUTEX ? " " : ", until ", part);
        break;
    case CAUSE_UPSTREAM:
        say(sentence, "waited for an answer from %s", who->name);
        break;
    case CAUSE_STOPPED:
        say(sentence, "was stopped or frozen");
        break;
    case CAUSE_BLOCKED:
        say(sentence, "was blocked");
        say_function(sentence, " in ", part);
        say_culprit(sentence, ", until ", part);
        break;
    case CAUSE_CPU_STALL:
        say(sentence, "was on a virtual CPU that seems to have stood still");
        break;
    default:
        say(sentence, "was idle or served others");
    }
}

static double share_of(const struct listed_incident *listed, const struct incident_part *part)
{
    return incident_share(listed, incident_cause_ns(listed, part->cause));
}

/* A cause with less than all of the time says so. */
static void say_causes(struct sentence *sentence, const struct listed_incident *listed, const char *subject)
{
    const struct incident_part *main = incident_main_part(listed);
    const struct incident_part *second = incident_second_part(listed);
    const struct incident *incident = listed->incident;
    say(sentence, "%s", main->cause == CAUSE_UNKNOWN ? " inside the program" : "");
    /* What came before the recording's start may have had another cause. */
    if ((double)incident_ns(incident) < LEAST_RECORDED_SHARE * (double)incident->longest_ns)
        say(sentence, ", and in the last %s of that, which were recorded, %s ",
            amount((double)incident_ns(incident)).text, subject);
    else
        say(sentence, "%s while %s ", main->cause == CAUSE_UNKNOWN ? "," : "", subject);
    say_cause(sentence, listed->incident, main);
    if (second || share_of(listed, main) < LEAST_SOLE_SHARE)
        say(sentence, " for %.0f%% of that time", 100 * share_of(listed, main));
    if (!second)
        return;
    say(sentence, ", and for %.0f%% ", 100 * share_of(listed, second));
    say_cause(sentence, listed->incident, second);
}

static void say_incidents(struct sentence *sentence, const struct tail *tail)
{
    const struct incident *incident = tail->worst->incident;
    const struct cell longest = amount((double)incident->longest_ns);
    const char *bound = incident->is_open                                     ? "over "
                        : tail->request_count > 1 || tail->incident_count > 1 ? "up to "
                                                                              : "";
    if (tail->incident_count > 1)
        say(sentence, "%" PRIu64 " times, ", tail->incident_count);
    if (incident->endpoint)
        say(sentence, "%" PRIu64 " request%s to port %u waited %s%s", tail->request_count,
            tail->request_count > 1 ? "s" : "", incident->endpoint->port, bound, longest.text);
    else
        say(sentence, "%s took %s%s to get back to its input, where %s is usual,", name_of(incident->thread), bound,
            longest.text, amount((double)incident->usual_ns).text);
    if (tail->dropped_count && tail->dropped_count < tail->request_count)
        say(sentence, " (%" PRIu64 " in vain)", tail->dropped_count);
    else if (tail->dropped_count)
        say(sentence, " in vain");
    say_causes(sentence, tail->worst, incident->endpoint ? name_of(incident_main_part(tail->worst)->thread) : "it");
}

struct sentence incident_sentence(const struct listed_incident *listed)
{
    struct sentence sentence = {""};
    say_incidents(&sentence,
                  &(struct tail){listed, .incident_count = 1, .request_count = listed->incident->request_count,
                                 .dropped_count = listed->incident->dropped_count});
    say(&sentence, ".");
    return sentence;
}

static const char *cure_for_part(const struct incident *incident, const struct incident_part *part)
{
    if (part->cause == CAUSE_SOFTIRQ && !is_network(part))
        return "--by handler shows what that work is";
    if (part->cause == CAUSE_SOFTIRQ)
        return cure_for(is_netfilter(incident)              ? CAUSE_NETFILTER
                        : is_others_traffic(incident, part) ? CAUSE_OTHER_TRAFFIC
                                                            : CAUSE_SOFTIRQ);
    if (part->cause == CAUSE_IO && is_in_fsync(part->stack))
        return FSYNC_CURE;
    if (part->cause == CAUSE_MEMORY && blamed_is_known(&part->by))
        return MEMORY_LIMIT_CURE;
    if (part->cause == CAUSE_MUTEX && incident->is_open && !blamed_is_known(&part->by))
        return "nobody was seen to release it, so look for a deadlock";
    if (part->cause == CAUSE_UNKNOWN && incident_lacks_answers(incident))
        return "look for a deadlock in its runtime, unless these are long polls or need no answer";
    return cure_for(part->cause);
}

struct sentence tail_sentence(const struct summary *summary, const struct finding *finding)
{
    struct sentence sentence = {""};
    const struct tail *tail = &finding->tail;
    const struct incident *incident = tail->worst->incident;
    if (incident->is_window) {
        say(&sentence, "In its worst %s, from %s, %s ", amount((double)finding->whole_ns).text,
            moment_cell(summary, incident->start).text, name_of(incident->thread));
        say_cause(&sentence, incident, tail->part);
        say(&sentence, " for %s", amount((double)finding->cost_ns).text);
    } else {
        say_incidents(&sentence, tail);
    }
    say(&sentence, ": %s%s.", cure_for_part(incident, tail->part),
        finding->cause == CAUSE_UNKNOWN && !tail->is_unusual && !incident_lacks_answers(incident)
            ? ", unless these are long polls"
            : "");
    return sentence;
}

struct label_text part_phrase(const struct incident_part *part)
{
    static const char *const phrases[CAUSE_COUNT] = {
        [CAUSE_RUNNING] = "running",
        [CAUSE_SOFTIRQ] = "softirq",
        [CAUSE_HARDIRQ] = "hardirq",
        [CAUSE_LOCK] = "kernel lock",
        [CAUSE_RUN_QUEUE] = "no CPU",
        [CAUSE_QUOTA] = "CPU quota",
        [CAUSE_IO] = "disk",
        [CAUSE_MEMORY] = "memory",
        [CAUSE_MUTEX] = "mutex",
        [CAUSE_UPSTREAM] = "no answer",
        [CAUSE_STOPPED] = "stopped",
        [CAUSE_BLOCKED] = "blocked",
        [CAUSE_CPU_STALL] = "virtual CPU stood still",
        [CAUSE_UNKNOWN] = "inside the program",
    };
    const struct culprit_key *who = &part->by.who;
    const char *phrase = phrases[part->cause];
    if (part->cause == CAUSE_SOFTIRQ || part->cause == CAUSE_HARDIRQ || (part->cause == CAUSE_LOCK && who->name))
        return label_text_of("%s %s", phrase, who->name);
    if (part->cause == CAUSE_QUOTA && who->cgroup)
        return label_text_of("%s of %s", phrase, who->cgroup);
    if (part->cause == CAUSE_RUNNING && part->function)
        return label_text_of("%s %s", phrase, function_label(part->function).text);
    if (part->cause == CAUSE_QUOTA || part->cause == CAUSE_IO || !blamed_is_known(&part->by))
        return label_text_of("%s", phrase);
    return label_text_of("%s%s %s", phrase, part->cause == CAUSE_UPSTREAM ? "" : ",", blame_phrase(&part->by).text);
}
