#include "aggregate/summary.h"

#include "aggregate/filter.h"
#include "aggregate/groups.h"
#include "aggregate/wallstacks.h"
#include "base/saturate.h"
#include "model/error.h"

#include <stdlib.h>
#include <string.h>

#define MIN_HANDLER_SAMPLES 20

void summary_append(struct summary *summary, struct array *array, const void *item, size_t size)
{
    void *slot = array_append(array, size);
    summary->out_of_memory |= !slot;
    if (slot)
        memcpy(slot, item, size);
}

static struct row_totals add_up_rows(const struct coverage *coverage)
{
    struct row_totals totals = {.is_lower_bound = coverage->locks.is_filtered, .softirq_method = OFFCPU_MEASURED};
    memcpy(totals.has_kind, coverage->measures_kind, sizeof(totals.has_kind));
    struct error_sum error = {0};
    const struct offcpu_row *row;
    for (size_t i = 0; (row = rows_at(coverage->rows, i)); i++) {
        totals.has_kind[row->kind] |= row->method != OFFCPU_DECLINED;
        if (kind_table[row->kind].activity != ACTIVITY_SOFTIRQ)
            continue;
        totals.softirq_method = row->method > totals.softirq_method ? row->method : totals.softirq_method;
        totals.softirq_ns = saturating_sum(totals.softirq_ns, row->total_ns);
        error_add_shared(&error, (double)row->error_ns + (double)details_of_row(row)->max_missing_ns);
    }
    if (totals.softirq_method == OFFCPU_MEASURED && error_bound(error) > 0)
        totals.softirq_method = OFFCPU_ESTIMATED;
    totals.softirq_error_ns = saturating_round(error_bound(error));
    for (size_t i = 0; (row = rows_at(coverage->rows, i)); i++) {
        bool lacks_time =
            (row->is_lower_bound || row->method == OFFCPU_DECLINED) && !details_of_row(row)->max_missing_ns;
        totals.lacks_time[row->kind] |= lacks_time;
        totals.is_lower_bound |= totals.has_kind[row->kind] && lacks_time;
    }
    totals.is_lower_bound |= coverage->misses_hardirqs;
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        totals.has_part[kind_table[kind].activity] |= totals.has_kind[kind];
    return totals;
}

struct ranked_thread {
    uint64_t active_ns;
    const struct thread_times *times;
};

static int compare_threads(const void *first_thread, const void *second_thread)
{
    const struct ranked_thread *first = first_thread;
    const struct ranked_thread *second = second_thread;
    int order = COMPARE(second->active_ns, first->active_ns);
    return order ? order : COMPARE(first->times->thread->tid, second->times->thread->tid);
}

struct wall_split summary_split(const struct summary *summary, size_t index)
{
    const struct ranked_thread *ranked = (const struct ranked_thread *)summary->threads.items + index;
    return thread_times_split(ranked->times, &summary->coverage, &summary->totals);
}

static void add_threads(struct summary *summary)
{
    const struct aggregate *aggregate = summary->aggregate;
    bool has_figures = memchr(summary->totals.has_kind, true, sizeof(summary->totals.has_kind)) ||
                       (aggregate->request.wants_waits && summary->coverage.has_wait_reasons);
    if (filters_more_than_threads_and_time(&aggregate->query) || !has_figures)
        return;
    struct array *ranked = &summary->threads;
    TABLE_FOR_EACH (const struct thread_times, times, &aggregate->thread_times) {
        const struct wall_split split = thread_times_split(times, &summary->coverage, &summary->totals);
        if (split.uses.wall_ns && split.uses.thread.tid > 0 && passes_thread(&aggregate->query, times->thread))
            summary_append(summary, ranked, &(struct ranked_thread){wall_split_active_ns(&split), times},
                           sizeof(struct ranked_thread));
    }
    array_sort(ranked, sizeof(struct ranked_thread), compare_threads);
    if (!aggregate->omits_budgets) {
        summary->budgets = calloc(ranked->count + 1, sizeof(*summary->budgets));
        summary->details = calloc(ranked->count + 1, sizeof(*summary->details));
        summary->out_of_memory |= !summary->budgets || !summary->details;
    }
    summary->out_of_memory |= !forks_find(&summary->pools.forks, &aggregate->thread_times);
    for (size_t i = 0; i < ranked->count; i++) {
        const struct wall_split split = summary_split(summary, i);
        if (summary->budgets)
            summary->budgets[i] = split.uses;
        pools_add(&summary->pools, &split, &summary->coverage);
    }
    pools_sort(&summary->pools);
    summary->out_of_memory |= summary->pools.out_of_memory;
}

static void add_stalls(struct summary *summary)
{
    const struct aggregate *aggregate = summary->aggregate;
    for (size_t i = 0; i < STALL_CLASS_COUNT; i++)
        summary->out_of_memory |=
            !slowest_list(&aggregate->slowest, i, &summary->coverage, &aggregate->machine, &summary->stalls);
    ARRAY_FOR_EACH (struct listed_stall, listed, &summary->stalls) {
        struct offcpu_stall *stall = &listed->shown;
        stall->may_lack_longer |=
            stall->is_wait ? summary->coverage.lacks_records : !summary->kinds[stall->interval.kind].is_exact;
        if (!stall->is_wait)
            summary_append(summary, &summary->slowest, &stall->interval, sizeof(stall->interval));
    }
}

static int compare_handlers(const void *first_line, const void *second_line)
{
    const struct offcpu_line *first = first_line;
    const struct offcpu_line *second = second_line;
    int order = COMPARE(second->figures.total_ns, first->figures.total_ns);
    return order ? order : line_compare(first, second);
}

static void add_handlers(struct summary *summary)
{
    const uint64_t *passing_ns = summary->aggregate->machine.passing_ns;
    size_t largest = 0;
    for (size_t vector = 1; vector < NAMED_VECTORS; vector++)
        largest = passing_ns[vector] > passing_ns[largest] ? vector : largest;
    const struct offcpu_row *row = rows_find(summary->coverage.rows, OFFCPU_SOFTIRQ, vector_name(largest));
    if (!row || row->method == OFFCPU_DECLINED || !row->total_ns)
        return;
    double share = (double)passing_ns[largest] / (double)row->total_ns;
    const struct offcpu_line whole = {row->kind, row->name,
                                      .figures = {row->method, row->is_lower_bound, .total_ns = passing_ns[largest],
                                                  .error_ns = saturating_round(share * (double)row->error_ns)}};
    summary->out_of_memory |=
        !handlers_split(&summary->aggregate->handlers, &summary->coverage, &whole, &summary->handlers);

    uint64_t samples = 0;
    ARRAY_FOR_EACH (const struct offcpu_line, line, &summary->handlers)
        samples += line->has_key ? line->figures.samples : 0;
    if (samples < MIN_HANDLER_SAMPLES)
        summary->handlers.count = 0;
    array_sort(&summary->handlers, sizeof(whole), compare_handlers);
}

static void add_requests(struct summary *summary)
{
    const struct aggregate *aggregate = summary->aggregate;
    const struct offcpu_query *query = &aggregate->query;
    if (filters_more_than_threads_and_time(query))
        return;
    summary->has_requests = summary->coverage.has_requests && !query->tids.count && !query->pids.count;
    if (summary->has_requests)
        summary->out_of_memory |= !request_sums_list(&aggregate->requests, false, &summary->requests) ||
                                  !request_sums_list(&aggregate->requests, true, &summary->upstreams);
    summary->out_of_memory |=
        !incident_list_fill(&summary->incidents, &aggregate->incident_weights, query, aggregate->only_incident);
}

static void explain_wall_time(struct summary *summary)
{
    const struct aggregate *aggregate = summary->aggregate;
    add_handlers(summary);
    add_requests(summary);
    summary->out_of_memory |= !waits_list(&aggregate->waits, &summary->pools, &summary->coverage, &summary->waits);
    summary->out_of_memory |= !blame_lists_fill(&summary->blame, &aggregate->blame, &summary->pools);
    if (aggregate->request.wants_wall_stacks && !aggregate->request.call_tree)
        summary->out_of_memory |=
            !wall_stacks_list(&aggregate->wall_stacks, summary, &summary->texts, &summary->wall_stacks);
    summary->finding_count = summary->out_of_memory ? 0 : findings_of(summary, summary->findings);
}

static bool has_sampled_stacks(const struct summary *summary, enum offcpu_kind kind)
{
    const struct offcpu_row *row;
    for (size_t i = 0; (row = rows_at(summary->coverage.rows, i)); i++) {
        if (row->kind == kind && details_of_row(row)->summed_ns)
            return summary->aggregate->kinds_by_stack & 1U << kind;
    }
    return false;
}

static void fill_statement(struct summary *summary)
{
    const struct span_request *request = &summary->aggregate->request;
    const struct coverage *coverage = &summary->coverage;
    uint64_t start = coverage->start > request->from ? coverage->start : request->from;
    uint64_t end = coverage->end < request->to ? coverage->end : request->to;
    struct offcpu_statement *statement = &summary->statement;
    *statement = (struct offcpu_statement){
        .grouping = summary->aggregate->query.grouping,
        .start = start < end ? start : end,
        .end = end,
        .budgets = summary->budgets,
        .budget_count = summary->threads.count,
        .groups = summary->groups.items,
        .group_count = summary->groups.count,
        .latencies = summary->latencies.items,
        .latency_count = summary->latencies.count,
        .owners = summary->owners.items,
        .owner_count = summary->owners.count,
        .slowest = summary->slowest.items,
        .slowest_count = summary->slowest.count,
    };
    memcpy(statement->quality, coverage->quality, sizeof(statement->quality));
    for (size_t kind = 0; kind < OFFCPU_KIND_COUNT; kind++) {
        statement->has_kind[kind] = summary->kinds[kind].has_time;
        statement->is_exact[kind] = summary->kinds[kind].is_exact && !has_sampled_stacks(summary, kind);
        statement->hidden_groups[kind] = summary->kinds[kind].hidden_groups;
    }
}

bool summary_init(struct summary *summary, const struct aggregate *aggregate, const struct coverage *coverage)
{
    *summary = (struct summary){.aggregate = aggregate, .coverage = *coverage, .totals = add_up_rows(coverage)};
    const struct row_totals totals = summary->totals;
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        summary->kinds[kind].has_time = totals.has_kind[kind];
        summary->kinds[kind].is_exact = totals.has_kind[kind] && !totals.lacks_time[kind] && !coverage->lacks_records &&
                                        (kind != OFFCPU_SOFTIRQ || totals.softirq_method == OFFCPU_MEASURED);
    }
    add_stalls(summary);
    add_threads(summary);
    summary->out_of_memory |=
        !machine_summarize(&summary->machine, &aggregate->machine, coverage, &totals, &aggregate->query);
    groups_build(summary);
    groups_list(summary, &aggregate->latencies, &summary->latencies);
    groups_list(summary, &aggregate->owners, &summary->owners);
    summary->out_of_memory |= !lock_site_list_fill(&summary->locks, &aggregate->lock_callers, coverage);
    fill_statement(summary);
    if (aggregate->request.wants_waits)
        explain_wall_time(summary);
    return !summary->out_of_memory && !aggregate_ran_out_of_memory(aggregate);
}

void summary_deinit(struct summary *summary)
{
    array_deinit(&summary->threads);
    array_deinit(&summary->waits);
    array_deinit(&summary->requests);
    array_deinit(&summary->upstreams);
    incident_list_deinit(&summary->incidents);
    blame_lists_deinit(&summary->blame);
    free(summary->budgets);
    free(summary->details);
    pools_deinit(&summary->pools);
    array_deinit(&summary->stalls);
    array_deinit(&summary->handlers);
    array_deinit(&summary->wall_stacks);
    texts_deinit(&summary->texts);
    array_deinit(&summary->machine.cpus);
    array_deinit(&summary->lines);
    array_deinit(&summary->groups);
    array_deinit(&summary->latencies);
    array_deinit(&summary->owners);
    lock_site_list_deinit(&summary->locks);
    array_deinit(&summary->slowest);
}

enum bias summary_bias(const struct summary *summary, enum offcpu_kind kind, const char *name)
{
    const struct rows *rows = summary->coverage.rows;
    const struct offcpu_row *row = name ? rows_find(rows, kind, name) : rows_first(rows, kind);
    return row ? details_of_row(row)->bias : BIAS_NONE;
}

bool summary_covers_machine(const struct summary *summary)
{
    const struct offcpu_query *query = &summary->aggregate->query;
    return summary->coverage.has_all_threads && !summary->coverage.misses_cpus && !query->cpus.count &&
           !query->tids.count && !query->pids.count && !query->cgroups.count;
}
