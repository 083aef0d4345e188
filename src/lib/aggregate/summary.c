#include "aggregate/summary.h"

#include "aggregate/filter.h"
#include "aggregate/groups.h"
#include "base/saturate.h"
#include "model/error.h"

#include <stdlib.h>
#include <string.h>

void summary_append(struct summary *summary, struct array *array, const void *item, size_t size)
{
    void *slot = array_append(array, size);
    summary->out_of_memory |= !slot;
    if (slot)
        memcpy(slot, item, size);
}

static struct row_totals add_up_rows(const struct coverage *coverage)
{
    struct row_totals totals = {.softirq_method = OFFCPU_MEASURED};
    memcpy(totals.has_kind, coverage->measures_kind, sizeof(totals.has_kind));
    struct error_sum error = {0};
    const struct offcpu_row *row;
    for (size_t i = 0; (row = rows_at(coverage->rows, i)); i++) {
        totals.has_kind[row->kind] |= row->method != OFFCPU_DECLINED;
        if (kind_table[row->kind].use != OFFCPU_USE_SOFTIRQ)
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
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        totals.has_use[kind_table[kind].use] |= totals.has_kind[kind];
    return totals;
}

static uint64_t busy_ns(const struct offcpu_budget *split)
{
    return split->wall_ns - split->ns[OFFCPU_USE_OTHER_OFF_CPU] - split->ns[OFFCPU_USE_UNKNOWN];
}

struct thread_splits {
    struct offcpu_budget uses; /* first, for the comparison */
    struct wait_split waits;
};

static int compare_threads(const void *first_split, const void *second_split)
{
    const struct offcpu_budget *first = first_split;
    const struct offcpu_budget *second = second_split;
    if (busy_ns(first) != busy_ns(second))
        return busy_ns(first) > busy_ns(second) ? -1 : 1;
    return COMPARE(first->thread.tid, second->thread.tid);
}

static void add_threads(struct summary *summary, const struct row_totals *totals)
{
    const struct aggregate *aggregate = summary->aggregate;
    if (filters_more_than_threads_and_time(&aggregate->query) ||
        !memchr(totals->has_kind, true, sizeof(totals->has_kind)))
        return;
    struct array all = {0};
    TABLE_FOR_EACH (const struct thread_times, times, &aggregate->thread_times) {
        struct thread_splits splits = {.uses = thread_times_split(times, &summary->coverage, totals)};
        splits.waits = thread_times_waits(times, &summary->coverage, &splits.uses);
        if (splits.uses.wall_ns && splits.uses.thread.tid > 0 && passes_thread(&aggregate->query, times->thread))
            summary_append(summary, &all, &splits, sizeof(splits));
    }
    if (all.count)
        qsort(all.items, all.count, sizeof(struct thread_splits), compare_threads);
    ARRAY_FOR_EACH (const struct thread_splits, splits, &all) {
        summary_append(summary, &summary->threads, &splits->uses, sizeof(splits->uses));
        summary_append(summary, &summary->waits, &splits->waits, sizeof(splits->waits));
    }
    array_deinit(&all);
}

static void add_slowest(struct summary *summary, const struct array *intervals)
{
    ARRAY_FOR_EACH (const struct slow_interval, slow, intervals) {
        struct offcpu_slow_interval interval = slow->interval;
        interval.thread = thread_identity(slow->thread);
        if (slow->row->method != OFFCPU_DECLINED)
            summary_append(summary, &summary->slowest, &interval, sizeof(interval));
    }
}

static bool has_sampled_stacks(const struct summary *summary, enum offcpu_kind kind)
{
    const struct offcpu_row *row;
    for (size_t i = 0; (row = rows_at(summary->coverage.rows, i)); i++) {
        if (row->kind == kind && details_of_row(row)->summed_ns)
            return summary->aggregate->request.kinds_with_stacks & 1U << kind;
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
        .budgets = summary->threads.items,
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
    *summary = (struct summary){.aggregate = aggregate, .coverage = *coverage};
    const struct row_totals totals = add_up_rows(coverage);
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        summary->kinds[kind].has_time = totals.has_kind[kind];
        summary->kinds[kind].is_exact = totals.has_kind[kind] && !totals.lacks_time[kind] && !coverage->lacks_records &&
                                        (kind != OFFCPU_SOFTIRQ || totals.softirq_method == OFFCPU_MEASURED);
        add_slowest(summary, &aggregate->slowest[kind]);
    }
    add_threads(summary, &totals);
    summary->out_of_memory |= !machine_list(&aggregate->machine, &summary->machine);
    groups_build(summary);
    groups_list(summary, &aggregate->latencies, &summary->latencies);
    groups_list(summary, &aggregate->owners, &summary->owners);
    fill_statement(summary);
    return !summary->out_of_memory && !aggregate_ran_out_of_memory(aggregate);
}

void summary_deinit(struct summary *summary)
{
    array_deinit(&summary->threads);
    array_deinit(&summary->waits);
    array_deinit(&summary->machine);
    array_deinit(&summary->lines);
    array_deinit(&summary->groups);
    array_deinit(&summary->latencies);
    array_deinit(&summary->owners);
    array_deinit(&summary->slowest);
}

struct kind_summary summary_of_kind(const struct offcpu_statement *statement, enum offcpu_kind kind)
{
    if ((int)KIND_COUNT > OFFCPU_KIND_COUNT && kind >= OFFCPU_KIND_COUNT)
        return summary_of(statement)->kinds[kind];
    return (struct kind_summary){statement->has_kind[kind], statement->is_exact[kind], statement->hidden_groups[kind]};
}

const struct summary *summary_of(const struct offcpu_statement *statement)
{
    return (const struct summary *)statement;
}

bool summary_may_lack_slower(const struct offcpu_statement *statement, const struct offcpu_slow_interval *interval)
{
    const struct summary *summary = summary_of(statement);
    return !summary->kinds[interval->kind].is_exact ||
           interval->ns < summary->coverage.longest_hidden_ns[interval->kind];
}

enum bias summary_bias(const struct offcpu_statement *statement, enum offcpu_kind kind, const char *name)
{
    const struct rows *rows = summary_of(statement)->coverage.rows;
    const struct offcpu_row *row = name ? rows_find(rows, kind, name) : rows_first(rows, kind);
    return row ? details_of_row(row)->bias : BIAS_NONE;
}

bool summary_covers_machine(const struct offcpu_statement *statement)
{
    const struct summary *summary = summary_of(statement);
    const struct offcpu_query *query = &summary->aggregate->query;
    return summary->coverage.has_all_threads && !summary->coverage.misses_cpus && !query->cpus.count &&
           !query->tids.count && !query->pids.count && !query->cgroups.count;
}
