#include "aggregate/groups.h"

#include "aggregate/filter.h"
#include "base/saturate.h"
#include "model/error.h"

#include <stdlib.h>
#include <string.h>

/* A line takes three times the memory of its subtotal, so only those that are shown become one. */
struct item {
    const struct subtotal *subtotal;
};

/* The items of one key, and what ranks them. */
struct candidate {
    const struct item *items;
    size_t count;
    uint64_t rank;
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

static uint64_t number_of(const struct line_key *key)
{
    return key->thread ? (uint64_t)key->thread->tid : key->number;
}

/* As compare_keys(). Two threads can have had one id. */
static int compare_groups(const struct item *first_item, const struct item *second_item)
{
    const struct line_key *first = &first_item->subtotal->key;
    const struct line_key *second = &second_item->subtotal->key;
    int order = COMPARE(first->row->kind, second->row->kind);
    order = order ? order : COMPARE(second->is_known, first->is_known);
    order = order ? order : COMPARE(number_of(first), number_of(second));
    order = order ? order : compare_texts(first->text, second->text);
    return order || !first->thread || !second->thread ? order : COMPARE(first->thread->index, second->thread->index);
}

static int compare_identities(const void *first_item, const void *second_item)
{
    const struct item *first = first_item;
    const struct item *second = second_item;
    int order = compare_groups(first, second);
    return order ? order : compare_texts(first->subtotal->key.row->name, second->subtotal->key.row->name);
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

static void add_items(struct summary *summary, const struct subtotals *subtotals, struct array *items)
{
    TABLE_FOR_EACH (const struct subtotal, subtotal, &subtotals->by_key) {
        if (subtotal->key.row->method != OFFCPU_DECLINED || !subtotal->key.is_known)
            summary_append(summary, items, &(struct item){subtotal}, sizeof(struct item));
    }
    array_sort(items, sizeof(struct item), compare_identities);
}

static struct offcpu_line line_of(const struct summary *summary, const struct item *item, bool has_thread)
{
    const struct line_key *key = &item->subtotal->key;
    struct offcpu_line line = {key->row->kind, key->row->name,
                               key->is_known,  number_of(key),
                               key->text,      .figures = subtotal_figures(item->subtotal, &summary->coverage)};
    if (has_thread && key->is_known)
        line.thread = key->thread ? thread_identity(key->thread) : (struct offcpu_thread){0, 0, IDLE_TASK_NAME};
    return line;
}

static struct offcpu_line grouped_line_of(const struct summary *summary, const struct item *item)
{
    return line_of(summary, item, summary->aggregate->query.grouping == OFFCPU_BY_THREAD);
}

void groups_list(struct summary *summary, const struct subtotals *subtotals, struct array *lines)
{
    struct array items = {0};
    add_items(summary, subtotals, &items);
    ARRAY_FOR_EACH (const struct item, item, &items) {
        const struct offcpu_line line = line_of(summary, item, true);
        if (line.figures.method == OFFCPU_MEASURED)
            summary_append(summary, lines, &line, sizeof(line));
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

static struct offcpu_line total_of(struct summary *summary, const struct item *items, size_t count)
{
    struct offcpu_line total = grouped_line_of(summary, items);
    total.name = NULL;
    total.figures = (struct offcpu_figures){
        .method = OFFCPU_MEASURED, .has_count = true, .has_failures = true, .has_off_cpu = true};
    struct durations durations = {0};
    struct error_sum error = {0};
    for (size_t i = 0; i < count; i++) {
        const struct offcpu_figures figures = subtotal_figures(items[i].subtotal, &summary->coverage);
        add_figures(&total.figures, &figures);
        error_add_shared(&error, (double)figures.error_ns);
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

/* The items are in the order of their keys. */
static int compare_candidates(const void *first_candidate, const void *second_candidate)
{
    const struct candidate *first = first_candidate;
    const struct candidate *second = second_candidate;
    int order = COMPARE(second->rank, first->rank);
    return order ? order : COMPARE(first->items, second->items);
}

/* Counts the group as shown or as hidden. */
static bool is_among_top(struct summary *summary, enum offcpu_kind kind, size_t shown[static KIND_COUNT])
{
    bool is_shown = !summary->aggregate->query.top || shown[kind] < summary->aggregate->query.top;
    ++*(is_shown ? &shown[kind] : &summary->kinds[kind].hidden_groups);
    return is_shown;
}

static void add_keyed_groups(struct summary *summary, const struct item *items, size_t count)
{
    struct array candidates = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_groups(&items[first], &items[end]) == 0)
            end++;
        const struct offcpu_line total = total_of(summary, &items[first], end - first);
        const struct candidate candidate = {&items[first], end - first,
                                            rank_of(&total.figures, summary->aggregate->query.order)};
        summary_append(summary, &candidates, &candidate, sizeof(candidate));
    }
    array_sort(&candidates, sizeof(struct candidate), compare_candidates);

    size_t shown[KIND_COUNT] = {0};
    ARRAY_FOR_EACH (const struct candidate, candidate, &candidates) {
        if (!is_among_top(summary, candidate->items->subtotal->key.row->kind, shown))
            continue;
        for (size_t i = 0; i < candidate->count; i++) {
            const struct offcpu_line line = grouped_line_of(summary, &candidate->items[i]);
            summary_append(summary, &summary->lines, &line, sizeof(line));
        }
        const struct offcpu_line total = total_of(summary, candidate->items, candidate->count);
        add_group(summary, &total, candidate->count);
    }
    array_deinit(&candidates);
}

static void add_single_groups(struct summary *summary, const struct item *items, size_t count)
{
    struct array *lines = &summary->lines;
    for (size_t i = 0; i < count; i++) {
        struct offcpu_line line = grouped_line_of(summary, &items[i]);
        if (shows_whole_rows(&summary->aggregate->query))
            take_whole_row(&line.figures, items[i].subtotal->key.row);
        if (summary->aggregate->query.grouping == OFFCPU_BY_HANDLER)
            summary->out_of_memory |= !handlers_split(&summary->aggregate->handlers, &summary->coverage, &line, lines);
        else
            summary_append(summary, lines, &line, sizeof(line));
    }
    for (size_t i = 0; i < lines->count; i++)
        add_group(summary, (const struct offcpu_line *)lines->items + i, 1);
}

static void keep_top(struct summary *summary)
{
    struct array *all = &summary->groups;
    struct offcpu_group *groups = all->items;
    size_t shown[KIND_COUNT] = {0};
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (is_among_top(summary, groups[i].total.kind, shown)) {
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
    add_items(summary, &empty, &items);
    add_items(summary, &summary->aggregate->subtotals, &items);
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
