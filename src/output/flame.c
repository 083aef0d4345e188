#include "output/flame.h"

#include "base/saturate.h"
#include "output/flametree.h"
#include "output/objects.h"

#include <stdlib.h>

#define MAX_SLICE_RUNS 60000
/* Of an end's largest run */
#define FULL_WEIGHT 999
#define IS_MERGED 1
#define HAS_NO_STACK 2

/* An amount that is spread evenly over some slices */
struct slice_run {
    uint32_t end;
    uint16_t first;
    uint16_t last;
    float amount;
};

struct flame {
    struct flame_tree tree;
    struct array runs;
    bool has_failed;
};

static json_t *with_number(json_t *list, uint64_t number)
{
    return appended(list, json_integer((json_int_t)at_most(number, INT64_MAX)));
}

static json_t *frames_object(const struct flame_tree *flame)
{
    const struct call_tree *tree = &flame->tree;
    uint32_t *numbers = calloc(tree->names.count + 1, sizeof(*numbers));
    json_t *names = json_array();
    json_t *frames = numbers ? json_array() : NULL;
    for (uint32_t node = 1; frames && node < call_tree_size(tree); node++) {
        const struct call_node frame = call_tree_node(tree, node);
        const struct call_name name = call_tree_name(tree, node);
        if (!flame->numbers[node])
            continue;
        if (!numbers[frame.name]) {
            names = appended(names, json_string(name.text));
            numbers[frame.name] = (uint32_t)json_array_size(names);
        }
        frames = with_number(frames, frame.parent ? flame->numbers[node] - flame->numbers[frame.parent] : 0);
        frames = with_number(frames, 2 * (uint64_t)(numbers[frame.name] - 1) + name.is_kernel);
    }
    free(numbers);
    return json_pack("{so so}", "names", names, "frames", frames);
}

static uint64_t incident_of(const struct flame_end *end)
{
    return end->part >= PART_COUNT ? end->source : 0;
}

static unsigned flags_of(const struct flame_end *end)
{
    return (end->is_merged ? IS_MERGED : 0) | (end->has_no_stack ? HAS_NO_STACK : 0);
}

static int compare_ends(const void *first_end, const void *second_end)
{
    const struct flame_end *first = first_end;
    const struct flame_end *second = second_end;
    int order = COMPARE(first->node, second->node);
    order = order ? order : COMPARE(first->part, second->part);
    order = order ? order : COMPARE(flags_of(first), flags_of(second));
    /* What the weights leave has no time of its own. */
    order = order ? order : COMPARE(!first->source, !second->source);
    return order ? order : COMPARE(incident_of(first), incident_of(second));
}

/* Returns the end of each weight, from 1, or NULL when out of memory. */
static uint32_t *merge_ends(struct array *ends, size_t weight_count)
{
    uint32_t *by_weight = calloc(weight_count + 1, sizeof(*by_weight));
    array_sort(ends, sizeof(struct flame_end), compare_ends);
    struct flame_end *all = ends->items;
    size_t count = 0;
    for (size_t i = 0; by_weight && i < ends->count; i++) {
        uint32_t weight = incident_of(&all[i]) ? 0 : all[i].source;
        if (count && compare_ends(&all[count - 1], &all[i]) == 0)
            saturating_add(&all[count - 1].ns, all[i].ns);
        else
            all[count++] = all[i];
        by_weight[weight] = (uint32_t)count;
    }
    ends->count = count;
    return by_weight;
}

static int compare_runs_of_slices(const void *first_run, const void *second_run)
{
    const struct slice_run *first = first_run;
    const struct slice_run *second = second_run;
    int order = COMPARE(first->end, second->end);
    order = order ? order : COMPARE(first->first, second->first);
    return order ? order : COMPARE(first->last, second->last);
}

static void merge_runs(struct array *runs)
{
    array_sort(runs, sizeof(struct slice_run), compare_runs_of_slices);
    struct slice_run *all = runs->items;
    size_t count = 0;
    for (size_t i = 0; i < runs->count; i++) {
        if (count && compare_runs_of_slices(&all[count - 1], &all[i]) == 0)
            all[count - 1].amount += all[i].amount;
        else
            all[count++] = all[i];
    }
    runs->count = count;
}

static void add_run(struct flame *flame, uint32_t end, size_t first, size_t last, double amount)
{
    struct slice_run *run = amount > 0 ? array_append(&flame->runs, sizeof(*run)) : NULL;
    flame->has_failed |= amount > 0 && !run;
    if (run)
        *run = (struct slice_run){end, (uint16_t)first, (uint16_t)last, (float)amount};
}

/* A long wait fills only a part of its first slice, and of its last. */
static void add_moment(struct flame *flame, uint32_t end, const struct stack_moment *moment,
                       const struct slices *slices)
{
    const struct period period = {moment->start, moment->end, 0};
    size_t first = slices_index(slices, period.start >> slices->shift);
    size_t last = slices_index(slices, last_slice_of(period, slices->shift));
    double in_first =
        first == last ? moment->amount : part_in_slice(period, moment->amount, slices->first + first, slices->shift);
    double in_last = first == last ? 0 : part_in_slice(period, moment->amount, slices->first + last, slices->shift);
    add_run(flame, end, first, first, in_first);
    add_run(flame, end, last, last, in_last);
    if (last > first + 1)
        add_run(flame, end, first + 1, last - 1, moment->amount - in_first - in_last);
}

static void list_runs(struct flame *flame, const struct summary *summary, struct slices *slices)
{
    const struct stack_times *times = &summary->aggregate->stack_times;
    uint32_t *ends = merge_ends(&flame->tree.ends, times->weights.count);
    flame->has_failed |= !ends;
    if (!ends)
        return;
    ARRAY_FOR_EACH (const struct stack_moment, moment, &times->moments) {
        if (ends[moment->weight])
            add_moment(flame, ends[moment->weight] - 1, moment, slices);
    }
    free(ends);
    /* Each end needs one. */
    for (merge_runs(&flame->runs); flame->runs.count > MAX_SLICE_RUNS + flame->tree.ends.count && slices->count > 2;
         merge_runs(&flame->runs)) {
        const struct slices shorter = *slices;
        *slices = slices_of(summary, shorter.shift + 1);
        ARRAY_FOR_EACH (struct slice_run, run, &flame->runs) {
            run->first = (uint16_t)slices_index(slices, (shorter.first + run->first) >> 1);
            run->last = (uint16_t)slices_index(slices, (shorter.first + run->last) >> 1);
        }
    }
}

static json_t *with_runs(json_t *list, const struct slice_run *runs, size_t count)
{
    float largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmaxf(largest, runs[i].amount);
    list = with_number(list, count);
    for (size_t i = 0; i < count; i++) {
        list = with_number(list, runs[i].first - (i ? runs[i - 1].first : 0U));
        list = with_number(list, runs[i].last - (unsigned)runs[i].first);
        list =
            with_number(list, count == 1 ? 1 : at_least(saturating_round(FULL_WEIGHT * runs[i].amount / largest), 1));
    }
    return list;
}

static json_t *ends_value(const struct flame *flame)
{
    const struct slice_run *runs = flame->runs.items;
    json_t *list = json_array();
    uint32_t frame = 1;
    for (size_t i = 0, next_run = 0; i < flame->tree.ends.count; i++) {
        const struct flame_end *end = array_at(&flame->tree.ends, i, sizeof(*end));
        list = with_number(list, flame->tree.numbers[end->node] - frame);
        frame = flame->tree.numbers[end->node];
        list = with_number(with_number(with_number(list, end->part), flags_of(end)), end->ns);
        size_t first_run = next_run;
        while (next_run < flame->runs.count && runs[next_run].end == i)
            next_run++;
        list = incident_of(end) ? with_number(list, incident_of(end))
                                : with_runs(list, next_run > first_run ? &runs[first_run] : NULL, next_run - first_run);
    }
    return list;
}

json_t *flame_object(const struct summary *summary, const struct lanes *lanes, size_t incident_count,
                     struct slices slices)
{
    struct flame flame = {0};
    flame.has_failed = !flame_tree_fill(&flame.tree, summary, lanes, incident_count);
    if (!flame.has_failed)
        list_runs(&flame, summary, &slices);
    json_t *object = flame.has_failed
                         ? NULL
                         : joined(frames_object(&flame.tree), json_pack("{so so}", "ends", ends_value(&flame), "slices",
                                                                        slices_object(&slices, summary)));
    flame_tree_deinit(&flame.tree);
    array_deinit(&flame.runs);
    return object;
}
