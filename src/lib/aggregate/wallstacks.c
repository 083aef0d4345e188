#include "aggregate/wallstacks.h"

#include "aggregate/filter.h"
#include "aggregate/summary.h"
#include "base/saturate.h"

#include <stdio.h>
#include <string.h>

struct part_key {
    const char *thread_name;
    uint64_t part;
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
    struct wall_total of;
};

bool wall_stacks_add(struct table *weights, const struct span *span, const struct span_request *request)
{
    uint64_t amount = net_in_range(span, request);
    if (!amount || !span->site->frames)
        return true;
    const char *culprit = span_culprit_frame(span);
    struct weight *weight =
        TABLE_OBTAIN(weights, struct weight,
                     &(struct stack_key){{span->thread->name, wall_part_of(span)},
                                         span->site->frames,
                                         span->row,
                                         culprit,
                                         culprit ? span->site->culprit_functions : span->site->inside});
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
        *stack = (struct wall_stack){{sizeof(stack->shown), frames, ns}, (enum activity)key->part};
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

static bool fills_part(struct wall_total total, enum activity part)
{
    return total.amount && (part == ACTIVITY_RUNNING || total.amount > total.ns);
}

uint64_t wall_total_share(struct wall_total total, enum activity part, uint64_t amount)
{
    return fills_part(total, part) ? saturating_round((double)amount / (double)total.amount * (double)total.ns)
                                   : amount;
}

uint64_t wall_total_rest(struct wall_total total, enum activity part)
{
    return fills_part(total, part) ? 0 : total.ns - total.amount;
}

static bool add_up_parts(struct table *totals, const struct summary *summary)
{
    for (size_t i = 0; i < summary->threads.count; i++) {
        const struct wall_split split = summary_split(summary, i);
        const struct wall_parts parts = wall_parts_of(&split);
        for (size_t part = 0; part < PART_COUNT; part++) {
            const struct part_key key = {split.thread->name, part};
            struct part_total *total = TABLE_OBTAIN(totals, struct part_total, &key);
            if (!total)
                return false;
            saturating_add(&total->of.ns, parts.ns[part]);
        }
    }
    return true;
}

static bool share_out(const struct table *weights, struct table *totals, struct texts *texts, struct array *list)
{
    TABLE_FOR_EACH (const struct weight, weight, weights) {
        struct part_total *total = table_find(totals, &weight->key.of);
        if (total)
            saturating_add(&total->of.amount, weight->amount);
    }
    TABLE_FOR_EACH (const struct weight, weight, weights) {
        const struct part_total *total = table_find(totals, &weight->key.of);
        if (!total)
            continue;
        add_stack(texts, &weight->key);
        if (!append(list, texts, &total->key,
                    wall_total_share(total->of, (enum activity)total->key.part, weight->amount)))
            return false;
    }
    TABLE_FOR_EACH (const struct part_total, total, totals) {
        texts_add_frame(texts, total->key.thread_name, true);
        texts_add_frame(texts, activity_table[total->key.part].frame, true);
        if (!append(list, texts, &total->key, wall_total_rest(total->of, (enum activity)total->key.part)))
            return false;
    }
    return true;
}

static int compare_stacks(const void *first_stack, const void *second_stack)
{
    const struct wall_stack *first = first_stack;
    const struct wall_stack *second = second_stack;
    return strcmp(first->shown.frames, second->shown.frames);
}

static void merge_equal_stacks(struct array *list)
{
    array_sort(list, sizeof(struct wall_stack), compare_stacks);
    struct wall_stack *stacks = list->items;
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (count && stacks[count - 1].shown.frames == stacks[i].shown.frames)
            saturating_add(&stacks[count - 1].shown.ns, stacks[i].shown.ns);
        else
            stacks[count++] = stacks[i];
    }
    list->count = count;
}

bool wall_stacks_list(const struct table *weights, const struct summary *summary, struct texts *texts,
                      struct array *list)
{
    struct table totals = {0};
    bool is_listed = add_up_parts(&totals, summary) && share_out(weights, &totals, texts, list);
    table_deinit(&totals);
    merge_equal_stacks(list);
    return is_listed;
}
