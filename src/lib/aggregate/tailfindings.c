#include "aggregate/tailfindings.h"

#include "aggregate/filter.h"
#include "aggregate/summary.h"
#include "base/saturate.h"

#include <stdlib.h>

/* Any busy machine has a request of 10 ms now and then. */
#define SHORTEST_FOR_FINDING_NS 16000000
/* The incidents come worst first, so any further cause has only lesser ones. */
#define MAX_CANDIDATES 32
#define LEAST_SHARE_OF_WINDOW 0.2
#define LEAST_SHARE_OF_BUSIEST 0.2

static bool is_same_work(const struct incident_part *worst, const struct incident_part *part)
{
    if (!worst->function || !part->function)
        return worst->function == part->function;
    return worst->function == part->function || worst->function == part->callee || worst->function == part->caller ||
           (worst->callee && worst->callee == part->function);
}

static bool is_same_cause(const struct incident_part *worst, const struct incident_part *part)
{
    const struct culprit_key *one = &worst->by.who;
    const struct culprit_key *other = &part->by.who;
    if (worst->cause != part->cause)
        return false;
    switch (part->cause) {
    case CAUSE_RUNNING:
    case CAUSE_BLOCKED:
        return is_same_work(worst, part);
    case CAUSE_MUTEX:
        return worst->by.caller == part->by.caller;
    case CAUSE_IO:
    case CAUSE_MEMORY:
    case CAUSE_STOPPED:
        return true;
    default:
        return compare_texts(one->name, other->name) == 0 && compare_texts(one->comm, other->comm) == 0;
    }
}

/* Other work on the machine can push an incident's cause into the second place. */
static bool takes(const struct finding *finding, const struct listed_incident *listed, const struct pool *pool)
{
    const struct endpoint *endpoint = listed->incident->endpoint;
    const struct incident_part *main = incident_main_part(listed);
    const struct incident_part *second = incident_second_part(listed);
    return finding->tail.worst->incident->endpoint == endpoint && (endpoint || finding->pool == pool) &&
           (is_same_cause(finding->tail.part, main) ||
            (main->cause == CAUSE_RUN_QUEUE && second && is_same_cause(finding->tail.part, second)));
}

/* A wait inside the program can be a long poll, unless its connection is known to be quick. */
static bool is_doubtful(const struct finding *finding)
{
    return finding->cause == CAUSE_UNKNOWN && !finding->tail.is_unusual;
}

static int compare_findings(const void *first_finding, const void *second_finding)
{
    const struct finding *first = first_finding;
    const struct finding *second = second_finding;
    int order = COMPARE(is_doubtful(first), is_doubtful(second));
    order = order ? order : COMPARE(second->cost_ns, first->cost_ns);
    return order ? order : COMPARE(first->tail.worst->number, second->tail.worst->number);
}

size_t tail_findings_of(const struct summary *summary, struct finding findings[MAX_FINDINGS])
{
    struct finding candidates[MAX_CANDIDATES];
    size_t count = 0;
    ARRAY_FOR_EACH (const struct listed_incident, listed, &summary->incidents.items) {
        const struct incident *incident = listed->incident;
        const struct incident_part *part = incident_main_part(listed);
        const struct pool *pool = pools_find(&summary->pools, incident->thread);
        struct finding *finding = candidates;
        while (finding < candidates + count && !takes(finding, listed, pool))
            finding++;
        if (finding == candidates + count) {
            bool is_lost =
                part->cause == CAUSE_UNKNOWN && (summary->coverage.lacks_records || summary->coverage.misses_cpus);
            if (count == MAX_CANDIDATES || incident->longest_ns < SHORTEST_FOR_FINDING_NS || is_lost)
                continue;
            candidates[count++] = (struct finding){part->cause, pool, .tail = {listed, .part = part}};
        }
        finding->cost_ns += incident_cause_ns(listed, finding->cause);
        finding->whole_ns += incident_ns(incident);
        finding->tail.incident_count++;
        finding->tail.request_count += incident->request_count;
        finding->tail.dropped_count += incident->dropped_count;
        finding->tail.is_unusual |= incident->is_unusual;
    }
    qsort(candidates, count, sizeof(*candidates), compare_findings);
    count = at_most(count, MAX_FINDINGS_OF_SORT);
    memcpy(findings, candidates, count * sizeof(*findings));
    return count;
}

/* NULL if there is none. A window's sleeps are mostly idle, which its parts do not tell from blocked. */
static const struct incident_part *largest_loss(const struct listed_incident *window)
{
    const struct incident_part *largest = NULL;
    ARRAY_FOR_EACH (const struct incident_part, part, &window->parts) {
        bool is_others_traffic = window->incident->own_softirq_ns < part->ns / 2;
        bool is_loss = part->cause == CAUSE_SOFTIRQ ? is_others_traffic
                                                    : part->cause < CAUSE_RUNNING && part->cause != CAUSE_BLOCKED;
        if (is_loss && (!largest || incident_cause_ns(window, part->cause) > incident_cause_ns(window, largest->cause)))
            largest = part;
    }
    return largest;
}

static bool has_cause(const struct finding *findings, size_t count, enum cause cause)
{
    for (size_t i = 0; i < count; i++) {
        if ((findings[i].cause <= CAUSE_OTHER_TRAFFIC ? CAUSE_SOFTIRQ : findings[i].cause) == cause)
            return true;
    }
    return false;
}

static bool is_in_query(const struct summary *summary, const struct incident *window, const struct pool *pool)
{
    const struct offcpu_query *query = &summary->aggregate->query;
    return pool && window->start >= query->from && (!query->to || window->end <= query->to) &&
           passes_thread(query, window->thread) &&
           (double)wall_split_active_ns(&pool->sum) >=
               LEAST_SHARE_OF_BUSIEST * (double)wall_split_active_ns(&pools_at(&summary->pools, 0)->sum);
}

size_t add_window_findings(const struct summary *summary, struct finding findings[MAX_FINDINGS], size_t count)
{
    ARRAY_FOR_EACH (const struct listed_incident, window, &summary->incidents.windows) {
        const struct incident_part *part = largest_loss(window);
        const struct pool *pool = pools_find(&summary->pools, window->incident->thread);
        uint64_t ns = part ? incident_cause_ns(window, part->cause) : 0;
        uint64_t whole_ns = incident_ns(window->incident);
        if (part && count < MAX_FINDINGS && (double)ns >= LEAST_SHARE_OF_WINDOW * (double)whole_ns &&
            is_in_query(summary, window->incident, pool) && !has_cause(findings, count, part->cause))
            findings[count++] = (struct finding){part->cause, pool, ns, whole_ns, .tail = {window, .part = part}};
    }
    return count;
}
