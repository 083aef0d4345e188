/* Adds a request or an upstream call to this CPU's log: a slow one to a list, and any other to a sum. */
#pragma once

#include "bpf/log.bpf.h"

/* One stall can end thousands at once. */
#define INCIDENT_BUDGET 2048
#define SLOW_REQUEST_BUDGET 128
#define MAX_THRESHOLD_SHIFT 14

struct answered {
    struct endpoint_label endpoint;
    struct slow_request request;
    __u64 queued_ns;
    __u64 is_merged;
};

/* Past its budget, the threshold doubles with each eighth of it. */
static __always_inline bool is_slow_request(struct cpu_state *cpu, __u64 ns, __u64 now)
{
    if (ns < settings.slow_request_ns)
        return false;
    bool is_long = ns >= SHORTEST_INCIDENT_NS;
    struct request_budget *budget = is_long ? &cpu->request_budgets[1] : &cpu->request_budgets[0];
    __u32 allowed = is_long ? INCIDENT_BUDGET : SLOW_REQUEST_BUDGET;
    __u64 elapsed = (now >> EPOCH_BITS) - budget->epoch;
    if (elapsed) {
        if (elapsed > 1 || budget->count < allowed / 4)
            budget->shift = elapsed < budget->shift ? budget->shift - elapsed : 0;
        budget->epoch += elapsed;
        budget->count = 0;
    }
    __u64 threshold_ns = larger(settings.slow_request_ns, is_long ? SHORTEST_INCIDENT_NS : 0) << budget->shift;
    if (ns < threshold_ns && !(ns >> LONG_REQUEST_SHIFT >> HISTOGRAM_LIMIT_BITS)) {
        budget->highest_slow_ns =
            larger(budget->highest_slow_ns, is_long ? threshold_ns : smaller(threshold_ns, SHORTEST_INCIDENT_NS));
        return false;
    }
    if (++budget->count >= allowed && budget->count % (allowed / 8) == 0 && budget->shift < MAX_THRESHOLD_SHIFT)
        budget->shift++;
    return true;
}

static __always_inline __u64 hash_of_endpoint(const struct endpoint_label *endpoint)
{
    const __u64 *words = (const __u64 *)endpoint;
    return ((words[0] * GOLDEN_RATIO >> 7 ^ words[0] ^ words[1]) * GOLDEN_RATIO >> 7 ^ words[1]) * GOLDEN_RATIO +
           words[2];
}

/* Global, so that the verifier checks it once. The caller has entered, and `is_list` is set. */
__noinline int log_request(struct answered *answered)
{
    struct cpu_state *cpu = this_cpu();
    if (!cpu || !answered)
        return 0;
    __u64 ns = answered->request.ns;
    __u64 now = answered->request.start + ns;
    struct endpoint_label *endpoint = &answered->endpoint;
    endpoint->shift = endpoint->is_list || ns < HISTOGRAM_LIMIT_NS ? 0 : LONG_REQUEST_SHIFT;
    const struct identity nobody = {0};
    const struct amounts amounts = {hash_of_endpoint(endpoint), now, now, .type = ENTRY_REQUESTS};
    __u16 position;
    struct entry *sum = find_sum(cpu, &nobody, &amounts);
    if (!sum && (sum = open_sum(cpu, &nobody, &amounts, 0, &position)))
        sum->endpoint = *endpoint;
    if (!sum)
        return 0;

    __u64 index = endpoint->is_list ? sum->count : histogram_bucket(ns >> endpoint->shift);
    barrier_var(index);
    if (endpoint->is_list && index < SLOW_REQUESTS_PER_ENTRY) {
        sum->slow_requests[index] = answered->request;
        sum->is_closed = index == SLOW_REQUESTS_PER_ENTRY - 1;
    } else if (index < HISTOGRAM_BUCKETS) {
        sum->is_closed = ++sum->histogram[index] == 0xffff;
    }
    sum->count++;
    sum->amounts.end = now;
    sum->amounts.ns += ns;
    sum->amounts.queued_ns += answered->queued_ns;
    sum->amounts.merged += answered->is_merged;
    sum->min_ns = smaller(sum->min_ns, ns);
    sum->max_ns = larger(sum->max_ns, ns);
    return 0;
}
