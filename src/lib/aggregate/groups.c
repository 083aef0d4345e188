#include "aggregate/groups.h"

#include "aggregate/filter.h"
#include "base/saturate.h"
#include "model/error.h"

#include <stdlib.h>
#include <string.h>

struct summed_line {
    struct offcpu_line line;
    const struct subtotal *subtotal;
};

static int compare_keys(const struct offcpu_line *first, const struct offcpu_line *second)
{
    int order = COMPARE(first->kind, second->kind);
    order = order ? order : COMPARE(second->has_key, first->has_key);
    order = order ? order : COMPARE(first->number, second->number);
    return order ? order : compare_texts(first->text, second->text);
}

int line_compare(const struct offcpu_line *first, const struct offcpu_line *second)
{
    int order = compare_keys(first, second);
    return order ? order : compare_texts(first->name, second->name);
}

/* Two threads can have had one id. */
static int compare_groups(const struct summed_line *first, const struct summed_line *second)
{
    const struct thread *threads[] = {first->subtotal->key.thread, second->subtotal->key.thread};
    int order = compare_keys(&first->line, &second->line);
    return order || !threads[0] || !threads[1] ? order : COMPARE(threads[0]->index, threads[1]->index);
}

static int compare_identities(const void *first, const void *second)
{
    int order = compare_groups(first, second);
    return order ? order : line_compare(first, second);
}

static uint64_t rank_of(const struct offcpu_figures *figures, enum offcpu_order order)
{
    switch (order) {
    case OFFCPU_ORDER_COUNT:
        return figures->count;
    case OFFCPU_ORDER_AVERAGE:
        return figures->has_count && figures->count ? figures->total_ns / figures->count : 0;
    case OFFCPU_ORDER_MAX:
        return figures->max_ns;
    case OFFCPU_ORDER_MIN:
        return figures->min_ns;
    default:
        return figures->total_ns;
    }
}

/* For lines, and for groups, which start with one. */
static int compare_ranks(const void *first_line, const void *second_line, void *order)
{
    const struct offcpu_line *first = first_line;
    const struct offcpu_line *second = second_line;
    enum offcpu_order key = *(const enum offcpu_order *)order;
    int result = COMPARE(first->kind, second->kind);
    result = result ? result : COMPARE(rank_of(&second->figures, key), rank_of(&first->figures, key));
    result = result ? result : COMPARE(second->figures.samples, first->figures.samples);
    return result ? result : line_compare(first, second);
}

static void rank(struct summary *summary, void *items, size_t count, size_t size)
{
    if (count)
        qsort_r(items, count, size, compare_ranks, &(enum offcpu_order){summary->aggregate->query.order});
}

static void add_items(struct summary *summary, const struct subtotals *subtotals, bool has_threads, struct array *items)
{
    TABLE_FOR_EACH (const struct subtotal, subtotal, &subtotals->by_key) {
        const struct line_key *key = &subtotal->key;
        struct summed_line item = {
            .line = {key->row->kind, key->row->name, key->is_known, key->number, key->text,
                     .figures = subtotal_figures(subtotal, &summary->coverage)},
            .subtotal = subtotal,
        };
        if (key->thread)
            item.line.number = (uint64_t)key->thread->tid;
        if (has_threads && key->is_known)
            item.line.thread =
                key->thread ? thread_identity(key->thread) : (struct offcpu_thread){0, 0, IDLE_TASK_NAME};
        if (key->row->method != OFFCPU_DECLINED || !key->is_known)
            summary_append(summary, items, &item, sizeof(item));
    }
    array_sort(items, sizeof(struct summed_line), compare_identities);
}

void groups_list(struct summary *summary, const struct subtotals *subtotals, struct array *lines)
{
    struct array items = {0};
    add_items(summary, subtotals, true, &items);
    ARRAY_FOR_EACH (const struct summed_line, item, &items) {
        if (item->line.figures.method == OFFCPU_MEASURED)
            summary_append(summary, lines, &item->line, sizeof(item->line));
    }
    array_deinit(&items);
    rank(summary, lines->items, lines->count, sizeof(struct offcpu_line));
}

static bool shows_whole_rows(const struct offcpu_query *query)
{
    return query->grouping == OFFCPU_BY_NAME && !filters_anything(query);
}

/* A row without a figure gets a line too, so that it is not taken for zero. */
static void find_empty_rows(struct summary *summary, struct subtotals *empty)
{
    const struct aggregate *aggregate = summary->aggregate;
    const struct offcpu_row *row;
    for (size_t i = 0; (row = rows_at(summary->coverage.rows, i)); i++) {
        const struct line_key key = {.row = row};
        if (passes_kind(&aggregate->query, row->kind) && !table_find(&aggregate->subtotals.by_key, &key) &&
            ((row->method == OFFCPU_DECLINED && !details_of_row(row)->max_missing_ns) ||
             shows_whole_rows(&aggregate->query)))
            subtotals_obtain(empty, &key);
    }
    summary->out_of_memory |= empty->out_of_memory;
}

static void take_whole_row(struct offcpu_figures *figures, const struct offcpu_row *row)
{
    if (figures->method != row->method)
        *figures = (struct offcpu_figures){.method = row->method, .has_off_cpu = true};
    figures->is_lower_bound = row->is_lower_bound;
    figures->has_samples = true;
    figures->samples = row->samples;
    figures->has_count = !row->lacks_count;
    figures->count = row->count;
    figures->total_ns = row->total_ns;
    figures->error_ns = row->error_ns;
    figures->off_cpu_ns = row->off_cpu_ns;
}

static void add_figures(struct offcpu_figures *sum, const struct offcpu_figures *part)
{
    if (part->method == OFFCPU_DECLINED || (sum->method != OFFCPU_DECLINED && part->method > sum->method))
        sum->method = part->method;
    sum->is_lower_bound |= part->is_lower_bound;
    sum->has_count &= part->has_count;
    sum->has_failures &= part->has_failures;
    sum->has_off_cpu &= part->has_off_cpu;
    sum->count += part->count;
    sum->total_ns = saturating_sum(sum->total_ns, part->total_ns);
    sum->off_cpu_ns += part->off_cpu_ns;
    sum->failed += part->failed;
    sum->failed_ns += part->failed_ns;
    sum->spin_ns += part->spin_ns;
    sum->unfinished += part->unfinished;
}

static struct offcpu_line total_of(struct summary *summary, const struct summed_line *items, size_t count)
{
    struct offcpu_line total = items->line;
    total.name = NULL;
    total.figures = (struct offcpu_figures){
        .method = OFFCPU_MEASURED, .has_count = true, .has_failures = true, .has_off_cpu = true};
    struct durations durations = {0};
    struct error_sum error = {0};
    for (size_t i = 0; i < count; i++) {
        add_figures(&total.figures, &items[i].line.figures);
        error_add_shared(&error, (double)items[i].line.figures.error_ns);
        summary->out_of_memory |= !durations_merge(&durations, &items[i].subtotal->durations);
    }
    total.figures.error_ns = saturating_round(error_bound(error));
    if (total.figures.method == OFFCPU_MEASURED && durations.count == total.figures.count)
        durations_describe(&durations, &total.figures);
    array_deinit(&durations.buckets);
    return total;
}

static void add_group(struct summary *summary, const struct offcpu_line *total, size_t line_count)
{
    const struct offcpu_group group = {.total = *total, .line_count = line_count};
    summary_append(summary, &summary->groups, &group, sizeof(group));
}

static void add_keyed_groups(struct summary *summary, const struct summed_line *items, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && compare_groups(&items[first], &items[end]) == 0; end++)
            summary_append(summary, &summary->lines, &items[end].line, sizeof(items->line));
        const struct offcpu_line total = total_of(summary, &items[first], end - first);
        add_group(summary, &total, end - first);
    }
}

static void add_single_groups(struct summary *summary, struct summed_line *items, size_t count)
{
    struct array *lines = &summary->lines;
    for (size_t i = 0; i < count; i++) {
        if (shows_whole_rows(&summary->aggregate->query))
            take_whole_row(&items[i].line.figures, items[i].subtotal->key.row);
        if (summary->aggregate->query.grouping == OFFCPU_BY_HANDLER)
            summary->out_of_memory |=
                !handlers_split(&summary->aggregate->handlers, &summary->coverage, &items[i].line, lines);
        else
            summary_append(summary, lines, &items[i].line, sizeof(items->line));
    }
    for (size_t i = 0; i < lines->count; i++)
        add_group(summary, (const struct offcpu_line *)lines->items + i, 1);
}

static void keep_top(struct summary *summary)
{
    struct array *all = &summary->groups;
    struct offcpu_group *groups = all->items;
    size_t kept[KIND_COUNT] = {0};
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++) {
        enum offcpu_kind kind = groups[i].total.kind;
        if (summary->aggregate->query.top && kept[kind] == summary->aggregate->query.top) {
            summary->kinds[kind].hidden_groups++;
        } else {
            kept[kind]++;
            groups[count] = groups[i];
            groups[count++].total.name = NULL;
        }
    }
    all->count = count;
}

void groups_build(struct summary *summary)
{
    enum offcpu_grouping grouping = summary->aggregate->query.grouping;
    struct subtotals empty = {0};
    struct array items = {0};
    find_empty_rows(summary, &empty);
    add_items(summary, &empty, false, &items);
    add_items(summary, &summary->aggregate->subtotals, grouping == OFFCPU_BY_THREAD, &items);
    if (grouping == OFFCPU_BY_NAME || grouping == OFFCPU_BY_HANDLER || grouping == OFFCPU_BY_STACK)
        add_single_groups(summary, items.items, items.count);
    else
        add_keyed_groups(summary, items.items, items.count);
    array_deinit(&items);
    subtotals_deinit(&empty);
    if (summary->out_of_memory)
        return;

    struct offcpu_line *lines = summary->lines.items;
    struct offcpu_group *groups = summary->groups.items;
    for (size_t i = 0; i < summary->groups.count; i++) {
        rank(summary, lines, groups[i].line_count, sizeof(*lines));
        groups[i].lines = lines;
        lines += groups[i].line_count;
    }
    rank(summary, groups, summary->groups.count, sizeof(*groups));
    keep_top(summary);
}
