#include "output/wallobjects.h"

#include "output/blame.h"
#include "output/sentences.h"

static json_t *flag_value(bool is_known, bool value)
{
    return is_known ? json_boolean(value) : json_null();
}

static json_t *with_part(json_t *object, enum activity part, bool is_known, uint64_t ns)
{
    return joined(object, json_pack("{s+o}", activity_table[part].key, "_ns", figure_value(is_known, ns)));
}

static json_t *uses_object(const struct offcpu_budget *times)
{
    json_t *object = json_pack("{so}", "wall_ns", figure_value(true, times->wall_ns));
    for (enum activity part = 0; part < PART_COUNT; part++) {
        enum offcpu_use use = activity_table[part].use;
        if (!activity_splits_off_cpu(part))
            object = with_part(object, part, times->is_known[use], times->ns[use]);
    }
    return object;
}

static json_t *reasons_object(const struct wall_split *split)
{
    const struct wall_parts parts = wall_parts_of(split);
    json_t *object = json_object();
    for (enum activity part = 0; part < PART_COUNT; part++) {
        /* The key for sleep is a released total, so it includes the reasons that were split off it. */
        uint64_t ns = part == ACTIVITY_SLEEP ? split->details.sleep_ns : parts.ns[part];
        if (activity_splits_off_cpu(part))
            object = with_part(object, part, parts.is_known[part], ns);
    }
    return object;
}

static json_t *blocked_object(const struct wall_split *split)
{
    bool is_known = split->has_blocked;
    uint64_t blocked_ns = wall_split_blocked_ns(split);
    enum offcpu_method method = split->blocked.inferred_ns ? OFFCPU_SCALED : OFFCPU_MEASURED;
    /* clang-format off */
    return json_pack("{so so ss? so so so}",
                     "blocked_ns", figure_value(is_known, blocked_ns),
                     "idle_ns", figure_value(is_known, split->details.sleep_ns - blocked_ns),
                     "blocked_method", is_known ? offcpu_method_name(method) : NULL,
                     "blocked_error_ns", figure_value(is_known, wall_split_blocked_error_ns(split)),
                     "memory_ns", figure_value(is_known, wall_split_memory_ns(split)),
                     "reclaim_ns", figure_value(is_known, split->blocked.reclaim_ns));
    /* clang-format on */
}

static json_t *split_object(const struct summary *summary, const struct wall_split *split)
{
    const struct offcpu_budget *times = &split->uses;
    const struct offcpu_budget_details *details = &split->details;
    bool has_softirqs = times->is_known[OFFCPU_USE_SOFTIRQ];
    bool has_origins =
        has_softirqs && (times->own_softirq_ns || times->landed_softirq_ns || !times->ns[OFFCPU_USE_SOFTIRQ]);
    enum bias bias = has_softirqs ? summary_bias(summary, OFFCPU_SOFTIRQ, NULL) : BIAS_NONE;
    /* clang-format off */
    json_t *softirqs = json_pack("{so so ss? so ss? sb}",
                                 "softirq_own_ns", figure_value(has_origins, times->own_softirq_ns),
                                 "softirq_landed_ns", figure_value(has_origins, times->landed_softirq_ns),
                                 "softirq_method", offcpu_method_name(times->softirq_method),
                                 "softirq_error_ns", figure_value(has_softirqs, times->softirq_error_ns),
                                 "softirq_bias", bias_name(bias),
                                 "lower_bound", times->is_lower_bound);
    json_t *rest = json_pack("{so so so so so so}",
                             "unwoken_ns", figure_value(details->has_waits, details->unwoken_ns),
                             "contended_ns", figure_value(details->has_waits, details->contended_ns),
                             "throttled_ns", figure_value(details->has_throttled, details->throttled_ns),
                             "user_ns", figure_value(details->has_modes, details->user_ns),
                             "kernel_ns", figure_value(details->has_modes, details->kernel_ns),
                             "user_error_ns", figure_value(details->has_modes, details->mode_error_ns));
    /* clang-format on */
    return joined(joined(joined(uses_object(times), softirqs), joined(reasons_object(split), blocked_object(split))),
                  rest);
}

json_t *thread_times_object(const struct summary *summary, const struct wall_split *split)
{
    return joined(thread_object(&split->uses.thread), split_object(summary, split));
}

json_t *pool_object(const struct summary *summary, const struct pool *pool)
{
    if (!pool)
        return json_null();
    return joined(
        json_pack("{ss? so}", "comm", pool->sum.uses.thread.name, "threads", figure_value(true, pool->thread_count)),
        split_object(summary, &pool->sum));
}

json_t *thread_group_object(const struct summary *summary, enum thread_grouping grouping,
                            const struct thread_group *group)
{
    json_t *key = grouping == GROUP_CGROUPS ? json_pack("{ss?}", "cgroup", group->name)
                                            : json_pack("{si ss?}", "pid", group->id, "comm", group->name);
    return joined(joined(key, json_pack("{so}", "threads", figure_value(true, group->thread_count))),
                  split_object(summary, &group->sum));
}

json_t *stack_value(const char *stack)
{
    json_t *functions = stack ? json_array() : json_null();
    for (struct text rest = text_of(stack ? stack : ""); text_length(rest);) {
        const struct text function = take_innermost(&rest);
        functions = appended(functions, json_stringn(function.at, text_length(function)));
    }
    return functions;
}

json_t *wait_object(const struct listed_wait *listed)
{
    const struct offcpu_wait *wait = &listed->shown;
    /* clang-format off */
    return json_pack("{ss so ss? so ss? so ss so sb so}",
                     "reason", activity_table[listed->activity].wait.key,
                     "blocked", flag_value(listed->blocking, listed->blocking == BLOCKING_BLOCKED),
                     "call", call_name(listed->call),
                     "mutex", flag_value(listed->blocking, listed->is_for_mutex),
                     "comm", wait->threads,
                     "total_ns", figure_value(true, wait->total_ns),
                     "method", offcpu_method_name(wait->method),
                     "error_ns", figure_value(true, wait->error_ns),
                     "lower_bound", wait->is_lower_bound,
                     "stack", stack_value(wait->stack));
    /* clang-format on */
}

json_t *stall_object(const struct listed_stall *listed)
{
    const struct offcpu_stall *stall = &listed->shown;
    const struct offcpu_slow_interval *interval = &stall->interval;
    /* clang-format off */
    json_t *object = json_pack("{ss ss so so so sb sb ss? sb so ss? so so}",
                               "kind", stall_kind_name(stall),
                               "name", interval->name,
                               "start_ns", figure_value(true, interval->start),
                               "ns", figure_value(true, interval->ns),
                               "cpu", figure_value(interval->cpu != OFFCPU_UNKNOWN_CPU, interval->cpu),
                               "unfinished", interval->is_unfinished,
                               "partial", stall->may_lack_longer,
                               "wall_time", stall->wall_time_ns ? wall_time_cell(stall->wall_time_ns).text : NULL,
                               "throttled", stall->is_throttled,
                               "cpu_stall", flag_value(stall->knows_ticks, stall->stopped_clock),
                               "call", call_name(listed->call),
                               "by", known_culprit_object(&listed->by),
                               "stack", stack_value(stall->stack));
    /* clang-format on */
    return joined(object, thread_object(&interval->thread));
}

json_t *finding_object(const struct summary *summary, const struct finding *finding)
{
    const struct tail *tail = &finding->tail;
    const struct blamed *by = tail->part ? &tail->part->by : *finding->culprits ? &finding->culprits[0]->by : NULL;
    /* clang-format off */
    return json_pack("{ss ss ss? so so so so}",
                     "text", finding_sentence(summary, finding).text,
                     "cause", cause_name(finding->cause),
                     "comm", finding->pool ? finding->pool->sum.uses.thread.name : NULL,
                     "by", known_culprit_object(by),
                     "incident", figure_value(tail->incident_count, tail->worst ? tail->worst->number : 0),
                     "cost_ns", figure_value(true, finding->cost_ns),
                     "whole_ns", figure_value(true, finding->whole_ns));
    /* clang-format on */
}

static json_t *with_row(json_t *rows, const char *name, bool has_count, struct vector_total total)
{
    if (!total.count && !total.ns)
        return rows;
    return appended(rows, json_pack("{ss? so so}", "name", name, "count", figure_value(has_count, total.count),
                                    "total_ns", figure_value(true, total.ns)));
}

static json_t *figures_object(const struct summary *summary, const struct machine_figures *figures)
{
    const uint64_t *counters = figures->counters;
    bool has_counters = summary->machine.has_counters;
    bool has_counts = summary->coverage.has_sums || summary->machine.method == OFFCPU_MEASURED;
    json_t *rows = json_array();
    for (size_t vector = 0; vector < MACHINE_VECTORS; vector++)
        rows = with_row(rows, vector_name(vector), has_counts, figures->vectors[vector]);
    rows = with_row(rows, "napi_poll", true, (struct vector_total){counters[MACHINE_POLLS], counters[MACHINE_POLL_NS]});
    /* clang-format off */
    return json_pack("{so so so so so so so so so}",
                     "softirq_ns", figure_value(true, figures->softirq_ns),
                     "targets_ns", figure_value(true, figures->paid_ns),
                     "steal_ns", figure_value(has_counters, counters[MACHINE_STEAL_NS]),
                     "recorder_ns", figure_value(counters[MACHINE_RECORDER_NS] > 0, counters[MACHINE_RECORDER_NS]),
                     "packets", figure_value(has_counters, counters[MACHINE_PACKETS]),
                     "targets_packets", figure_value(summary->machine.counts_targets, counters[MACHINE_TARGETS_PACKETS]),
                     "net_rx_samples", figure_value(has_counters, counters[MACHINE_NET_RX_TICKS]),
                     "netfilter_samples", figure_value(has_counters, counters[MACHINE_NETFILTER_TICKS]),
                     "rows", rows);
    /* clang-format on */
}

json_t *machine_object(const struct summary *summary)
{
    const struct machine_summary *machine = &summary->machine;
    if (!machine->is_known)
        return json_null();
    json_t *cpus = json_array();
    ARRAY_FOR_EACH (const struct machine_figures, cpu, &machine->cpus)
        cpus = appended(cpus, joined(json_pack("{so}", "cpu", figure_value(cpu->cpu != OFFCPU_UNKNOWN_CPU, cpu->cpu)),
                                     figures_object(summary, cpu)));
    return joined(figures_object(summary, &machine->total),
                  json_pack("{ss sb so}", "method", offcpu_method_name(machine->method), "lower_bound",
                            machine->is_lower_bound, "cpus", cpus));
}

json_t *machine_change_object(const struct comparison *comparison)
{
    const struct machine_change *change = &comparison->machine;
    if (!change->is_known)
        return json_null();
    json_t *object = json_pack("{ss? ss?}", "verdict", verdict_name(change->verdict), "text",
                               change->verdict == VERDICT_UNKNOWN ? NULL : verdict_sentence(comparison).text);
    object = joined(object, change_object("ns_per_second", &change->ns_per_second));
    object = joined(object, change_object("targets_ns_per_second", &change->paid_ns_per_second));
    object = joined(object, change_object("ns_per_packet", &change->ns_per_packet));
    return joined(object, change_object("packets_per_second", &change->packets_per_second));
}
