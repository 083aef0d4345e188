#include "aggregate/findings.h"

#include "aggregate/summary.h"
#include "aggregate/tailfindings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MIN_COST_NS 20e6
#define MIN_SHARE_OF_ACTIVE 0.2
#define MIN_SHARE_OF_RECORDING 0.05
/* Hundreds of threads that wake together always wait a little. This is the least that the table shows. */
#define MIN_SHARE_OF_WALL 0.001
/* The clock's samples tell a firewall from the usual work, so a smaller cost will do. */
#define NETFILTER_DISCOUNT 0.25
#define MIN_NETFILTER_SHARE 0.5
/* Ten times what connection tracking, NAT and fifty rules take. Costly wake-ups can hide that in the share. */
#define COSTLY_PACKET_NS 5000
#define MIN_CULPRIT_SHARE 0.1
#define MIN_CALLER_SHARE 0.9
#define MOSTLY_FREE_SHARE 0.5

struct search {
    const struct summary *summary;
    double recording_ns;
    double busiest_active_ns;
    double on_cpu_ns; /* of all threads, whatever the filters */
    struct finding best[CAUSE_COUNT];
};

static bool is_large(const struct search *search, double cost_ns)
{
    return cost_ns >= MIN_COST_NS && cost_ns >= MIN_SHARE_OF_RECORDING * search->recording_ns &&
           cost_ns >= MIN_SHARE_OF_ACTIVE * search->busiest_active_ns;
}

static void keep(struct search *search, struct finding finding)
{
    if (finding.rank_ns > search->best[finding.cause].rank_ns)
        search->best[finding.cause] = finding;
}

/* It must be large even without `doubtful_ns`. */
static void offer(struct search *search, struct finding finding, uint64_t doubtful_ns)
{
    finding.rank_ns = finding.cost_ns;
    finding.whole_ns = wall_split_active_ns(&finding.pool->sum);
    double cost_ns = (double)saturating_difference(finding.cost_ns, doubtful_ns);
    if (is_large(search, cost_ns) && cost_ns >= MIN_SHARE_OF_WALL * (double)finding.pool->sum.uses.wall_ns)
        keep(search, finding);
}

/* `packet_ns` is netfilter's time for each packet, or 0 if that is unknown. */
static bool is_netfilter_costly(double share, double samples, double packet_ns)
{
    double least_share = packet_ns >= COSTLY_PACKET_NS ? MIN_NETFILTER_SHARE / 2 : MIN_NETFILTER_SHARE;
    return samples > 0 && share >= least_share && share - error_of_fraction(share, samples) >= MIN_NETFILTER_SHARE / 2;
}

static double per_packet(uint64_t ns, uint64_t packets)
{
    return packets ? (double)ns / (double)packets : 0;
}

static void find_netfilter(struct search *search)
{
    struct finding finding = {.cause = CAUSE_NETFILTER};
    double samples = 0;
    ARRAY_FOR_EACH (const struct offcpu_line, line, &search->summary->handlers) {
        samples += (double)line->figures.samples;
        saturating_add(&finding.whole_ns, line->figures.total_ns);
        if (strcmp(line->name, vector_name(NET_RX)) == 0 && compare_texts(line->text, NETFILTER_HANDLER) == 0)
            finding.rank_ns = finding.cost_ns = line->figures.total_ns;
    }
    const struct machine_summary *machine = &search->summary->machine;
    double packet_ns =
        per_packet(finding.cost_ns, machine->counts_targets ? machine->total.counters[MACHINE_TARGETS_PACKETS] : 0);
    if (finding.cost_ns &&
        is_netfilter_costly((double)finding.cost_ns / (double)finding.whole_ns, samples, packet_ns) &&
        is_large(search, (double)finding.cost_ns / NETFILTER_DISCOUNT))
        keep(search, finding);
}

/* A sender pays for the receiver's firewall. To rank it beside a thread's costs, only one CPU's part counts. */
static void find_machine_netfilter(struct search *search)
{
    const struct machine_summary *machine = &search->summary->machine;
    struct finding finding = {.cause = CAUSE_MACHINE_NETFILTER, .whole_ns = machine->total.vectors[NET_RX].ns};
    double packet_ns = 0;
    ARRAY_FOR_EACH (const struct machine_figures, cpu, &machine->cpus) {
        uint64_t ns = saturating_round(machine_netfilter_share(cpu) * (double)cpu->vectors[NET_RX].ns);
        if (ns <= finding.rank_ns)
            continue;
        finding.rank_ns = ns;
        packet_ns = per_packet(ns, cpu->counters[MACHINE_PACKETS]);
    }
    double share = machine_netfilter_share(&machine->total);
    finding.cost_ns = saturating_round(share * (double)finding.whole_ns);
    if (is_netfilter_costly(share, (double)machine->total.counters[MACHINE_NET_RX_TICKS], packet_ns) &&
        is_large(search, (double)finding.rank_ns))
        keep(search, finding);
}

/* On each CPU, weighted by how much the targets ran there. */
static uint64_t unpaid_softirq_ns(const struct machine_summary *machine)
{
    double ns = 0;
    ARRAY_FOR_EACH (const struct machine_figures, cpu, &machine->cpus)
        ns += (double)(cpu->softirq_ns - cpu->paid_ns) * (double)cpu->target_ticks /
              fmax(1, (double)machine->total.target_ticks);
    return machine->is_known ? saturating_round(ns) : 0;
}

static bool is_wait_of(const struct listed_wait *wait, const struct pool *pool, enum activity activity)
{
    return wait->activity == activity && wait->call != CALL_MEMORY && wait->call != CALL_STOPPED &&
           compare_texts(wait->shown.threads, pool->sum.uses.thread.name) == 0;
}

static const struct listed_wait *costliest_wait(const struct summary *summary, const struct pool *pool,
                                                enum activity activity)
{
    ARRAY_FOR_EACH (const struct listed_wait, listed, &summary->waits) {
        if (is_wait_of(listed, pool, activity))
            return listed->shown.stack && listed->shown.total_ns >= pool->sum.wait_ns[activity] / 4 ? listed : NULL;
    }
    return NULL;
}

static void find_caller(const struct summary *summary, struct finding *finding)
{
    const struct listed_wait *costliest = finding->wait;
    double same_caller_ns = 0;
    ARRAY_FOR_EACH (const struct listed_wait, wait, &summary->waits) {
        double ns = is_wait_of(wait, finding->pool, costliest->activity) ? (double)wait->shown.total_ns : 0;
        same_caller_ns += wait->caller == costliest->caller ? ns : 0;
    }
    finding->caller = same_caller_ns >= MIN_CALLER_SHARE * (double)finding->cost_ns ? costliest->caller : NULL;
}

static bool explains(const struct blamed *by, enum cause cause)
{
    switch (by->who.reason) {
    case BLAME_RUN_QUEUE:
        return cause == (by->who.name ? CAUSE_QUOTA : CAUSE_RUN_QUEUE);
    case BLAME_MUTEX:
        return cause == CAUSE_MUTEX;
    case BLAME_MEMORY:
        /* A limit also keeps the page cache small. */
        return cause == CAUSE_MEMORY || cause == CAUSE_IO;
    default:
        return false;
    }
}

static void explain(const struct summary *summary, struct finding *finding)
{
    static const enum activity activities[CAUSE_COUNT] = {
        [CAUSE_IO] = ACTIVITY_IO_WAIT, [CAUSE_MUTEX] = ACTIVITY_MUTEX, [CAUSE_BLOCKED] = ACTIVITY_BLOCKED};
    enum activity activity = activities[finding->cause];
    finding->wait = activity ? costliest_wait(summary, finding->pool, activity) : NULL;
    if (finding->wait)
        find_caller(summary, finding);
    size_t count = 0;
    ARRAY_FOR_EACH (const struct blame_line, line, &summary->blame.groups) {
        bool is_waker =
            line->by.who.reason == BLAME_WAKEUP && line->activity == activity && activity != ACTIVITY_IO_WAIT;
        bool is_large_part = line->by.who.reason == BLAME_MEMORY ||
                             (double)line->total_ns >= MIN_CULPRIT_SHARE * (double)finding->cost_ns;
        if (line->pool == finding->pool && blamed_is_known(&line->by) && is_large_part && count < 2 &&
            (is_waker || explains(&line->by, finding->cause)))
            finding->culprits[count++] = line;
    }
}

/* Threads that hand work to each other wait for each other on a CPU that is mostly free. More CPUs would not help. */
static uint64_t handover_ns(const struct search *search, const struct pool *pool)
{
    uint64_t own_ns = 0;
    ARRAY_FOR_EACH (const struct blame_line, line, &search->summary->blame.groups) {
        const struct culprit_key *who = &line->by.who;
        bool is_own = who->pid == pool->sum.thread->pid || compare_texts(who->comm, pool->sum.uses.thread.name) == 0;
        own_ns += line->pool == pool && who->reason == BLAME_RUN_QUEUE && who->comm && is_own ? line->total_ns : 0;
    }
    return search->on_cpu_ns + (double)own_ns < MOSTLY_FREE_SHARE * search->recording_ns ? own_ns : 0;
}

static void find_in_pool(struct search *search, const struct pool *pool, uint64_t unpaid_ns)
{
    const struct offcpu_budget *uses = &pool->sum.uses;
    const struct offcpu_budget_details *details = &pool->sum.details;
    /* Under much traffic, the kernel leaves the softirqs to ksoftirqd, and the thread waits for that. */
    uint64_t others_ns = at_most(unpaid_ns, details->contended_ns);
    uint64_t behind_softirqs_ns = others_ns > details->contended_ns / 2 ? others_ns : 0;
    /* A firewall that makes the landed softirqs long is the cause, not their traffic. */
    const struct finding *netfilter = &search->best[CAUSE_NETFILTER];
    uint64_t landed_ns = saturating_difference(uses->landed_softirq_ns, netfilter->cost_ns);

    offer(search,
          (struct finding){CAUSE_OTHER_TRAFFIC, pool, saturating_sum(landed_ns, behind_softirqs_ns),
                           .others_softirq_ns = behind_softirqs_ns},
          at_most(uses->softirq_error_ns, landed_ns));
    offer(search,
          (struct finding){CAUSE_RUN_QUEUE, pool, details->contended_ns - behind_softirqs_ns,
                           .others_softirq_ns = others_ns - behind_softirqs_ns},
          handover_ns(search, pool));
    offer(search, (struct finding){CAUSE_QUOTA, pool, .cost_ns = details->throttled_ns}, 0);
    const struct wall_split *sum = &pool->sum;
    offer(search, (struct finding){CAUSE_IO, pool, .cost_ns = details->io_wait_ns - sum->blocked.memory_io_ns}, 0);
    offer(search, (struct finding){CAUSE_MEMORY, pool, .cost_ns = wall_split_memory_ns(sum)}, 0);
    offer(search, (struct finding){CAUSE_MUTEX, pool, .cost_ns = sum->wait_ns[ACTIVITY_MUTEX]},
          wall_split_blocked_error_ns(sum));
    offer(search,
          (struct finding){CAUSE_BLOCKED, pool,
                           .cost_ns =
                               sum->wait_ns[ACTIVITY_BLOCKED] - sum->blocked.memory_sleep_ns - sum->blocked.stopped_ns},
          0);
    offer(search, (struct finding){CAUSE_STOPPED, pool, .cost_ns = sum->blocked.stopped_ns}, 0);
    offer(search,
          (struct finding){CAUSE_LOCK, pool,
                           .cost_ns = saturating_sum(uses->ns[OFFCPU_USE_LOCK_SPIN], uses->ns[OFFCPU_USE_LOCK_SLEEP])},
          0);
}

static int compare_findings(const void *first_finding, const void *second_finding)
{
    const struct finding *first = first_finding;
    const struct finding *second = second_finding;
    int order = COMPARE(second->rank_ns, first->rank_ns);
    return order ? order : COMPARE(first->cause, second->cause);
}

/* A total says nothing new if the incidents of its cause have most of it. */
static bool is_told(const struct finding *total, const struct finding *findings, size_t count)
{
    uint64_t told_ns = 0;
    enum cause cause = total->cause == CAUSE_OTHER_TRAFFIC ? CAUSE_SOFTIRQ : total->cause;
    for (const struct finding *finding = findings; finding < findings + count; finding++) {
        if (finding->tail.worst && finding->cause == cause && finding->pool == total->pool)
            told_ns += finding->cost_ns * (total->pool ? total->pool->thread_count : 1);
    }
    return told_ns > total->cost_ns / 2;
}

size_t findings_of(const struct summary *summary, struct finding findings[MAX_FINDINGS])
{
    struct search search = {summary, .recording_ns = (double)(summary->statement.end - summary->statement.start)};
    const struct pool *pool;
    for (size_t i = 0; (pool = pools_at(&summary->pools, i)); i++) {
        if (!pool->sum.thread->serves_interrupts)
            search.busiest_active_ns = fmax(search.busiest_active_ns, (double)wall_split_active_ns(&pool->sum));
    }

    TABLE_FOR_EACH (const struct thread_times, times, &summary->aggregate->thread_times)
        search.on_cpu_ns += (double)times->activity_ns[ACTIVITY_RUNNING];

    find_netfilter(&search);
    if (!search.best[CAUSE_NETFILTER].rank_ns)
        find_machine_netfilter(&search);
    uint64_t unpaid_ns = unpaid_softirq_ns(&summary->machine);
    for (size_t i = 0; (pool = pools_at(&summary->pools, i)); i++) {
        if (!pool->sum.thread->serves_interrupts)
            find_in_pool(&search, pool, unpaid_ns);
    }

    qsort(search.best, CAUSE_COUNT, sizeof(*search.best), compare_findings);
    size_t count = tail_findings_of(summary, findings);
    for (size_t i = 0; i < MAX_FINDINGS_OF_SORT && count < MAX_FINDINGS && search.best[i].rank_ns; i++) {
        if (is_told(&search.best[i], findings, count))
            continue;
        findings[count] = search.best[i];
        if (findings[count].pool)
            explain(summary, &findings[count]);
        count++;
    }
    return add_window_findings(summary, findings, count);
}
