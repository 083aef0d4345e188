#include "aggregate/wallstacks.h"

#include "aggregate/filter.h"
#include "aggregate/summary.h"
#include "base/saturate.h"

#include <stdio.h>
#include <string.h>

struct part_key {
    const char *thread_name;
    int64_t tid;
    uint64_t part;
};

struct name_count {
    const char *name;
    size_t count;
};

struct weight {
    struct stack_key {
        struct part_key of;
        const char *frames;
        const struct offcpu_row *row;
        const char *culprit;
        const char *inside; /* the frames above the leaf, or above the culprit */
    } key;
    uint64_t amount; /* nanoseconds, or the weight of the ticks while running */
};

struct part_total {
    struct part_key key;
    uint64_t ns;
    uint64_t amount;
};

static enum activity part_of(const struct span *span)
{
    return span->row ? kind_table[span->row->kind].activity : activity_as_shown(span->activity);
}

void wall_weights_deinit(struct wall_weights *weights)
{
    table_deinit(&weights->name_counts);
    table_deinit(&weights->by_stack);
}

static bool count_names(struct wall_weights *weights, const struct table *thread_times)
{
    TABLE_FOR_EACH (const struct thread_times, times, thread_times) {
        struct name_count *name = TABLE_OBTAIN(&weights->name_counts, struct name_count, &times->thread->name);
        if (!name)
            return false;
        name->count++;
    }
    return true;
}

static struct part_key key_of(const struct wall_weights *weights, const struct thread *thread, size_t part)
{
    const struct name_count *name = table_find(&weights->name_counts, &thread->name);
    return (struct part_key){thread->name, name && name->count < SMALLEST_GROUPED_POOL ? thread->tid : 0, part};
}

bool wall_stacks_add(struct wall_weights *weights, const struct table *thread_times, const struct span *span,
                     const struct span_request *request)
{
    uint64_t amount = net_in_range(span, request);
    if (!amount || !span->site->frames)
        return true;
    if (weights->keeps_threads_apart && !weights->name_counts.count && !count_names(weights, thread_times))
        return false;
    const char *culprit = span_culprit_frame(span);
    struct weight *weight =
        TABLE_OBTAIN(&weights->by_stack, struct weight,
                     &(struct stack_key){key_of(weights, span->thread, part_of(span)), span->site->frames, span->row,
                                         culprit, culprit ? span->site->culprit_functions : span->site->inside});
    if (weight)
        saturating_add(&weight->amount, amount);
    return weight;
}

/* Takes the text that has been built. */
static bool append(struct array *list, struct texts *texts, const struct part_key *key, uint64_t ns)
{
    const char *frames = texts_take(texts);
    struct wall_stack *stack = ns && frames ? array_append(list, sizeof(*stack)) : NULL;
    if (stack)
        *stack = (struct wall_stack){{sizeof(stack->shown), frames, ns}, (enum activity)key->part, (int32_t)key->tid};
    return stack || !ns;
}

static void add_stack(struct texts *texts, const struct stack_key *key)
{
    texts_add_printable(texts, key->frames);
    if (key->row) {
        char leaf[512];
        snprintf(leaf, sizeof(leaf), "[%s] %s", kind_table[key->row->kind].name, key->row->name);
        texts_add_frame(texts, leaf, true);
    } else if (key->of.part != ACTIVITY_RUNNING || !strchr(key->frames, ';')) {
        texts_add_frame(texts, activity_table[key->of.part].frame, true);
    }
    if (key->culprit)
        texts_add_frame(texts, key->culprit, true);
    if (key->inside) {
        texts_add_printable(texts, ";");
        texts_add_printable(texts, key->inside);
    }
}

static bool fills_part(const struct part_total *total)
{
    return total->amount && (total->key.part == ACTIVITY_RUNNING || total->amount > total->ns);
}

static bool add_up_parts(const struct wall_weights *weights, struct table *totals, const struct summary *summary)
{
    for (size_t i = 0; i < summary->threads.count; i++) {
        const struct wall_split split = summary_split(summary, i);
        const struct wall_parts parts = wall_parts_of(&split);
        for (size_t part = 0; part < PART_COUNT; part++) {
            const struct part_key key = key_of(weights, split.thread, part);
            struct part_total *total = TABLE_OBTAIN(totals, struct part_total, &key);
            if (!total)
                return false;
            saturating_add(&total->ns, parts.ns[part]);
        }
    }
    return true;
}

static bool share_out(const struct table *weights, struct table *totals, struct texts *texts, struct array *list)
{
    TABLE_FOR_EACH (const struct weight, weight, weights) {
        struct part_total *total = table_find(totals, &weight->key.of);
        if (total)
            saturating_add(&total->amount, weight->amount);
    }
    TABLE_FOR_EACH (const struct weight, weight, weights) {
        const struct part_total *total = table_find(totals, &weight->key.of);
        if (!total)
            continue;
        double share = (double)weight->amount / (double)total->amount;
        add_stack(texts, &weight->key);
        if (!append(list, texts, &total->key,
                    fills_part(total) ? saturating_round(share * (double)total->ns) : weight->amount))
            return false;
    }
    TABLE_FOR_EACH (const struct part_total, total, totals) {
        texts_add_frame(texts, total->key.thread_name, true);
        texts_add_frame(texts, activity_table[total->key.part].frame, true);
        if (!append(list, texts, &total->key, fills_part(total) ? 0 : total->ns - total->amount))
            return false;
    }
    return true;
}

static int compare_stacks(const void *first_stack, const void *second_stack)
{
    const struct wall_stack *first = first_stack;
    const struct wall_stack *second = second_stack;
    int order = strcmp(first->shown.frames, second->shown.frames);
    return order ? order : COMPARE(first->tid, second->tid);
}

static void merge_equal_stacks(struct array *list)
{
    array_sort(list, sizeof(struct wall_stack), compare_stacks);
    struct wall_stack *stacks = list->items;
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (count && stacks[count - 1].shown.frames == stacks[i].shown.frames && stacks[count - 1].tid == stacks[i].tid)
            saturating_add(&stacks[count - 1].shown.ns, stacks[i].shown.ns);
        else
            stacks[count++] = stacks[i];
    }
    list->count = count;
}

bool wall_stacks_list(const struct wall_weights *weights, const struct summary *summary, struct texts *texts,
                      struct array *list)
{
    struct table totals = {0};
    bool is_listed = add_up_parts(weights, &totals, summary) && share_out(&weights->by_stack, &totals, texts, list);
    table_deinit(&totals);
    merge_equal_stacks(list);
    return is_listed;
}
