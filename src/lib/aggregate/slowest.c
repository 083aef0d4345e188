#include "aggregate/slowest.h"

struct slow_stack {
    uint64_t record;
    size_t user_count; /* the two parts of a wait share a record */
    struct site site;
};

struct slow_span {
    struct span span;
    struct blamed by;
};

void slowest_deinit(struct slowest *slowest)
{
    for (size_t i = 0; i < STALL_CLASS_COUNT; i++)
        array_deinit(&slowest->lists[i]);
    table_deinit(&slowest->stacks);
}

static bool hold_stack(struct slowest *slowest, uint64_t record)
{
    struct slow_stack *stack = record ? TABLE_OBTAIN(&slowest->stacks, struct slow_stack, &record) : NULL;
    if (stack)
        stack->user_count++;
    return stack || !record;
}

static void release_stack(struct slowest *slowest, uint64_t record)
{
    struct slow_stack *stack = table_find(&slowest->stacks, &record);
    if (stack && !--stack->user_count)
        table_remove(&slowest->stacks, &record);
}

/* Drops the pointers that are valid only during the call. A lock wait keeps its whole length as `net_ns`. */
static struct span lasting_copy(const struct span *span)
{
    struct span copy = *span;
    copy.net_ns = span_listed_ns(span);
    copy.is_unfinished |= span->wait && span->wait->is_unfinished;
    copy.wait = NULL;
    copy.sum = NULL;
    copy.site = NULL;
    return copy;
}

bool slowest_offer(struct slowest *slowest, size_t limit, const struct span *span)
{
    uint64_t ns = span_listed_ns(span);
    struct array *array = &slowest->lists[span_stall_class(span)];
    struct slow_span *list = array->items;
    size_t slot = array->count;
    if (slot == limit) {
        if (!limit || list[--slot].span.net_ns >= ns)
            return true;
        release_stack(slowest, list[slot].span.stack_record);
    } else if (!array_append(array, sizeof(*list))) {
        return false;
    }

    list = array->items;
    for (; slot && list[slot - 1].span.net_ns < ns; slot--)
        list[slot] = list[slot - 1];
    list[slot] = (struct slow_span){lasting_copy(span), blamed_for(span)};
    return hold_stack(slowest, span->stack_record);
}

void slowest_take_stack(struct slowest *slowest, const struct span *span)
{
    struct slow_stack *stack = table_find(&slowest->stacks, &span->stack_record);
    if (stack)
        stack->site = *span->site;
}

void slowest_take_culprit(struct slowest *slowest, const struct span *span)
{
    const struct array *array = &slowest->lists[span_stall_class(span)];
    struct slow_span *list = array->items;
    for (size_t i = array->count; i-- && list[i].span.net_ns <= span->net_ns;) {
        if (list[i].span.thread == span->thread && list[i].span.end == span->end)
            list[i].by = blamed_for(span);
    }
}

/*
 * A gap in the clock's samples suggests that the hypervisor had the CPU. But only an NMI clock fires while interrupts
 * are off, so with any other the gap counts only if steal time confirms it.
 */
static void judge_ticks(struct offcpu_stall *stall, const struct span *span, const struct coverage *coverage,
                        const struct machine *machine)
{
    bool is_masked = span->ticking == TICKING_WAS_MASKED && coverage->is_clock_maskable;
    bool has_evidence = !is_masked || machine_steal_ns(machine, span->place.cpu) >= span->net_ns / 2;
    stall->knows_ticks = span->ticking == TICKING_WENT_ON ||
                         (span->ticking != TICKING_UNKNOWN && !coverage->lacks_ticks && has_evidence);
    stall->stopped_clock = stall->knows_ticks && span->ticking != TICKING_WENT_ON;
}

bool slowest_list(const struct slowest *slowest, size_t stall_class, const struct coverage *coverage,
                  const struct machine *machine, struct array *stalls)
{
    ARRAY_FOR_EACH (const struct slow_span, slow, &slowest->lists[stall_class]) {
        const struct span *span = &slow->span;
        if (span->row ? span->row->method == OFFCPU_DECLINED : !coverage->has_wait_reasons)
            continue;
        struct listed_stall *listed = array_append(stalls, sizeof(*listed));
        if (!listed)
            return false;
        *listed = (struct listed_stall){.call = span->call, .by = slow->by};
        struct offcpu_stall *stall = &listed->shown;
        const struct slow_stack *stack = table_find(&slowest->stacks, &span->stack_record);
        listed->caller = stack ? stack->site.named_caller : NULL;
        *stall = (struct offcpu_stall){
            .size = sizeof(*stall),
            .is_wait = !span->row,
            .interval = {span->row ? span->row->kind : OFFCPU_SOFTIRQ,
                         span->row ? span->row->name : wait_name(span->activity), thread_identity(span->thread),
                         span->place.cpu, span->place.time, span->net_ns, span->is_unfinished},
            .may_lack_longer = span->net_ns < coverage->longest_hidden_ns[stall_class],
            .wall_time_ns = coverage->wall_clock_offset ? span->place.time + coverage->wall_clock_offset : 0,
            .stack = stack ? stack->site.functions : NULL,
            .innermost = stack ? stack->site.innermost : NULL,
            .is_throttled = span->is_throttled,
        };
        judge_ticks(stall, span, coverage, machine);
    }
    return true;
}
