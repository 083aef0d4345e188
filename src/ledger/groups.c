#include "ledger/groups.h"

#include "base/saturate.h"
#include "ledger/filter.h"

#include <stdlib.h>
#include <string.h>

struct summed_line {
    struct offcpu_line line;
    const struct subtotal *subtotal;
};

struct listing {
    struct offcpu_ledger *ledger;
    bool has_threads;
    struct array items;
};

static int compare_numbers(uint64_t first, uint64_t second)
{
    return (first > second) - (first < second);
}

static int compare_texts(const char *first, const char *second)
{
    return strcmp(first ? first : "", second ? second : "");
}

static int compare_keys(const struct offcpu_line *first, const struct offcpu_line *second)
{
    int order = compare_numbers(first->kind, second->kind);
    order = order ? order : compare_numbers(second->has_key, first->has_key);
    order = order ? order : compare_numbers(first->number, second->number);
    return order ? order : compare_texts(first->text, second->text);
}

int line_compare(const struct offcpu_line *first, const struct offcpu_line *second)
{
    int order = compare_keys(first, second);
    return order ? order : compare_texts(first->name, second->name);
}

static int compare_identities(const void *first, const void *second)
{
    return line_compare(first, second);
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
    int result = compare_numbers(first->kind, second->kind);
    result = result ? result : compare_numbers(rank_of(&second->figures, key), rank_of(&first->figures, key));
    result = result ? result : compare_numbers(second->figures.samples, first->figures.samples);
    return result ? result : line_compare(first, second);
}

static void rank(struct offcpu_ledger *ledger, void *items, size_t count, size_t size)
{
    if (count)
        qsort_r(items, count, size, compare_ranks, &ledger->query.order);
}

static void *append(struct offcpu_ledger *ledger, struct array *array, size_t size)
{
    void *item = array_append(array, size);
    ledger->out_of_memory |= !item;
    return item;
}

static void list_subtotal(void *context, void *entry)
{
    struct listing *listing = context;
    struct offcpu_ledger *ledger = listing->ledger;
    const struct subtotal *subtotal = entry;
    const struct subtotal_key *key = &subtotal->key;
    bool is_void = key->row->method == OFFCPU_DECLINED && key->is_known;
    struct summed_line *item = is_void ? NULL : append(ledger, &listing->items, sizeof(*item));
    if (!item)
        return;

    item->subtotal = subtotal;
    item->line = (struct offcpu_line){
        .kind = key->row->kind,
        .name = key->row->name,
        .has_key = key->is_known,
        .number = key->number,
        .text = texts_get(&ledger->texts, key->text),
        .figures = subtotal_figures(subtotal, &ledger->survey->plan),
    };
    if (listing->has_threads && key->is_known)
        item->line.thread = roster_thread(&ledger->roster, (int32_t)key->number);
}

static struct array list(struct offcpu_ledger *ledger, const struct subtotals *subtotals, bool has_threads)
{
    struct listing listing = {ledger, has_threads, {0}};
    table_visit(&subtotals->by_key, list_subtotal, &listing);
    if (listing.items.count)
        qsort(listing.items.items, listing.items.count, sizeof(struct summed_line), compare_identities);
    return listing.items;
}

static void add_line(struct offcpu_ledger *ledger, struct array *lines, const struct offcpu_line *line)
{
    struct offcpu_line *copy = append(ledger, lines, sizeof(*copy));
    if (copy)
        *copy = *line;
}

void groups_list(struct offcpu_ledger *ledger, const struct subtotals *subtotals, struct array *lines)
{
    struct array items = list(ledger, subtotals, true);
    for (size_t i = 0; i < items.count; i++) {
        const struct offcpu_line *line = &((const struct summed_line *)items.items)[i].line;
        if (line->figures.method == OFFCPU_MEASURED)
            add_line(ledger, lines, line);
    }
    array_deinit(&items);
    rank(ledger, lines->items, lines->count, sizeof(struct offcpu_line));
}

static bool shows_whole_rows(const struct offcpu_query *query)
{
    return query->grouping == OFFCPU_BY_NAME && !filters_anything(query);
}

/* A row without a figure gets a line too, so that it is not taken for zero. */
static void add_empty_subtotals(struct offcpu_ledger *ledger)
{
    for (size_t i = 0; i < offcpu_survey_row_count(ledger->survey); i++) {
        const struct offcpu_row *row = offcpu_survey_row(ledger->survey, i);
        if (passes_kind(&ledger->query, row->kind) &&
            (row->method == OFFCPU_DECLINED || shows_whole_rows(&ledger->query)))
            subtotals_obtain(&ledger->subtotals, &(struct subtotal_key){.row = row});
    }
}

static void take_whole_row(struct offcpu_figures *figures, const struct offcpu_row *row)
{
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
    sum->error_ns = saturating_sum(sum->error_ns, part->error_ns);
    sum->off_cpu_ns += part->off_cpu_ns;
    sum->failed += part->failed;
    sum->failed_ns += part->failed_ns;
    sum->spin_ns += part->spin_ns;
    sum->unfinished += part->unfinished;
}

static struct offcpu_line total_of(struct offcpu_ledger *ledger, const struct summed_line *items, size_t count)
{
    struct offcpu_line total = items->line;
    total.name = NULL;
    total.figures = (struct offcpu_figures){
        .method = OFFCPU_MEASURED, .has_count = true, .has_failures = true, .has_off_cpu = true};
    struct durations durations = {0};
    for (size_t i = 0; i < count; i++) {
        add_figures(&total.figures, &items[i].line.figures);
        ledger->out_of_memory |= !durations_merge(&durations, &items[i].subtotal->durations);
    }
    if (total.figures.method == OFFCPU_MEASURED)
        durations_describe(&durations, &total.figures);
    durations_deinit(&durations);
    return total;
}

static void add_group(struct offcpu_ledger *ledger, const struct offcpu_line *total, size_t line_count)
{
    struct offcpu_group *group = append(ledger, &ledger->results.groups, sizeof(*group));
    if (group)
        *group = (struct offcpu_group){.total = *total, .line_count = line_count};
}

static void add_keyed_groups(struct offcpu_ledger *ledger, const struct summed_line *items, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && compare_keys(&items[first].line, &items[end].line) == 0; end++)
            add_line(ledger, &ledger->results.lines, &items[end].line);
        const struct offcpu_line total = total_of(ledger, &items[first], end - first);
        add_group(ledger, &total, end - first);
    }
}

static void add_single_groups(struct offcpu_ledger *ledger, struct summed_line *items, size_t count)
{
    struct array *lines = &ledger->results.lines;
    for (size_t i = 0; i < count; i++) {
        if (shows_whole_rows(&ledger->query))
            take_whole_row(&items[i].line.figures, items[i].subtotal->key.row);
        if (ledger->query.grouping == OFFCPU_BY_HANDLER)
            ledger->out_of_memory |= !handlers_split(&ledger->handlers, ledger->survey, &items[i].line, lines);
        else
            add_line(ledger, lines, &items[i].line);
    }
    for (size_t i = 0; i < lines->count; i++)
        add_group(ledger, (const struct offcpu_line *)lines->items + i, 1);
}

static void keep_top(struct offcpu_ledger *ledger)
{
    struct array *all = &ledger->results.groups;
    struct offcpu_group *groups = all->items;
    size_t kept[OFFCPU_KIND_COUNT] = {0};
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++) {
        enum offcpu_kind kind = groups[i].total.kind;
        if (ledger->query.top && kept[kind] == ledger->query.top) {
            ledger->results.statement.hidden_groups[kind]++;
        } else {
            kept[kind]++;
            groups[count] = groups[i];
            groups[count++].total.name = NULL;
        }
    }
    all->count = count;
}

void groups_build(struct offcpu_ledger *ledger)
{
    enum offcpu_grouping grouping = ledger->query.grouping;
    add_empty_subtotals(ledger);
    struct array items = list(ledger, &ledger->subtotals, grouping == OFFCPU_BY_THREAD);
    if (grouping == OFFCPU_BY_NAME || grouping == OFFCPU_BY_HANDLER || grouping == OFFCPU_BY_STACK)
        add_single_groups(ledger, items.items, items.count);
    else
        add_keyed_groups(ledger, items.items, items.count);
    array_deinit(&items);
    if (ledger->out_of_memory)
        return;

    struct offcpu_line *lines = ledger->results.lines.items;
    struct offcpu_group *groups = ledger->results.groups.items;
    for (size_t i = 0; i < ledger->results.groups.count; i++) {
        rank(ledger, lines, groups[i].line_count, sizeof(*lines));
        groups[i].lines = lines;
        lines += groups[i].line_count;
    }
    rank(ledger, groups, ledger->results.groups.count, sizeof(*groups));
    keep_top(ledger);
}
