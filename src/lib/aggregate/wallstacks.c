#include "aggregate/wallstacks.h"

#include "aggregate/filter.h"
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
        const char *inside;
    } key;
    uint64_t amount; /* nanoseconds, or ticks while running */
};

struct part_total {
    struct part_key key;
    uint64_t ns;
    uint64_t amount;
};

static const char *const leaves[PART_COUNT] = {
    [PART_RUNNING] = "[running]",          [PART_SOFTIRQ] = "[softirq]",      [PART_HARDIRQ] = "[hardirq]",
    [PART_LOCK_SPIN] = "[lock]",           [PART_LOCK_SLEEP] = "[wait] lock", [PART_OTHER_OFF_CPU] = "[wait]",
    [PART_RUN_QUEUE] = "[wait] run queue", [PART_IO_WAIT] = "[wait] I/O",     [PART_SLEEP] = "[wait] sleep",
    [PART_UNKNOWN] = "[unknown time]",
};

static enum wall_part part_of(const struct span *span)
{
    static const enum wall_part parts[ACTIVITY_COUNT] = {
        [ACTIVITY_RUNNING] = PART_RUNNING, [ACTIVITY_OFF_CPU] = PART_SLEEP, [ACTIVITY_RUN_QUEUE] = PART_RUN_QUEUE,
        [ACTIVITY_IO_WAIT] = PART_IO_WAIT, [ACTIVITY_SLEEP] = PART_SLEEP,   [ACTIVITY_LOCK_WAIT] = PART_LOCK_SLEEP,
    };
    return span->row ? (enum wall_part)kind_table[span->row->kind].use : parts[span->activity];
}

bool wall_stacks_add(struct table *weights, const struct span *span, const struct span_request *request)
{
    uint64_t amount = net_in_range(span, request);
    if (!amount || !span->site->frames)
        return true;
    struct weight *weight = TABLE_OBTAIN(
        weights, struct weight,
        &(struct stack_key){{span->thread->name, part_of(span)}, span->site->frames, span->row, span->site->inside});
    if (weight)
        saturating_add(&weight->amount, amount);
    return weight;
}

/* Takes the text that has been built. */
static bool append(struct array *list, struct texts *texts, uint64_t ns)
{
    const char *frames = texts_take(texts);
    struct offcpu_wall_stack *stack = ns && frames ? array_append(list, sizeof(*stack)) : NULL;
    if (stack)
        *stack = (struct offcpu_wall_stack){sizeof(*stack), frames, ns};
    return stack || !ns;
}

static void add_stack(struct texts *texts, const struct stack_key *key)
{
    texts_add_printable(texts, key->frames);
    if (key->row) {
        char leaf[512];
        snprintf(leaf, sizeof(leaf), "[%s] %s", kind_table[key->row->kind].name, key->row->name);
        texts_add_frame(texts, leaf, true);
    } else if (key->of.part != PART_RUNNING || !strchr(key->frames, ';')) {
        texts_add_frame(texts, leaves[key->of.part], true);
    }
    if (key->inside) {
        texts_add_printable(texts, ";");
        texts_add_printable(texts, key->inside);
    }
}

static bool fills_part(const struct part_total *total)
{
    return total->amount && (total->key.part == PART_RUNNING || total->amount > total->ns);
}

static bool add_up_parts(struct table *totals, const struct array *splits)
{
    ARRAY_FOR_EACH (const struct wall_split, split, splits) {
        const struct wall_parts parts = wall_parts_of(split);
        for (size_t part = 0; part < PART_COUNT; part++) {
            struct part_total *total =
                TABLE_OBTAIN(totals, struct part_total, &(struct part_key){split->thread->name, part});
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
        if (!append(list, texts, fills_part(total) ? saturating_round(share * (double)total->ns) : weight->amount))
            return false;
    }
    TABLE_FOR_EACH (const struct part_total, total, totals) {
        texts_add_frame(texts, total->key.thread_name, true);
        texts_add_frame(texts, leaves[total->key.part], true);
        if (!append(list, texts, fills_part(total) ? 0 : total->ns - total->amount))
            return false;
    }
    return true;
}

static int compare_stacks(const void *first, const void *second)
{
    return strcmp(((const struct offcpu_wall_stack *)first)->frames,
                  ((const struct offcpu_wall_stack *)second)->frames);
}

static void merge_equal_stacks(struct array *list)
{
    array_sort(list, sizeof(struct offcpu_wall_stack), compare_stacks);
    struct offcpu_wall_stack *stacks = list->items;
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (count && stacks[count - 1].frames == stacks[i].frames)
            saturating_add(&stacks[count - 1].ns, stacks[i].ns);
        else
            stacks[count++] = stacks[i];
    }
    list->count = count;
}

bool wall_stacks_list(const struct table *weights, const struct array *splits, struct texts *texts, struct array *list)
{
    struct table totals = {0};
    bool is_listed = add_up_parts(&totals, splits) && share_out(weights, &totals, texts, list);
    table_deinit(&totals);
    merge_equal_stacks(list);
    return is_listed;
}
