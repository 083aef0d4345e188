#include "trace/stacksampler.h"

#include "base/heap.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* An interval this many times the usual length has stalled, which says nothing about the others of its stack. */
#define STALL_FACTOR 50

struct pool_key {
    uint64_t thread;
    uint64_t row;
};

struct pool {
    struct pool_key key;
    struct heap shares;
    uint64_t last_span_ns;
    double earlier_spans_ns;
    uint64_t span_count;
    uint64_t stack_count;
    offcpu_stack stack_of_next_span;
};

struct share_key {
    struct pool_key pool;
    uint64_t stack;
};

struct share {
    struct share_key key;
    struct heap_node node;
    uint64_t seen_count;
    uint64_t seen_ns;
    uint64_t assigned_ns;
};

struct waiting_span {
    struct waiting_span *next;
    struct pool *pool;
    struct span span;
};

static void forget_oldest(struct stack_sampler *sampler)
{
    struct waiting_span *oldest = sampler->oldest;
    sampler->oldest = oldest->next;
    free(oldest);
}

void stack_sampler_deinit(struct stack_sampler *sampler)
{
    while (sampler->oldest)
        forget_oldest(sampler);
    TABLE_FOR_EACH (struct pool, pool, &sampler->pools)
        array_deinit(&pool->shares.nodes);
    table_deinit(&sampler->pools);
    table_deinit(&sampler->shares);
}

static struct share *share_of(const struct heap_node *node)
{
    return (struct share *)((const char *)node - offsetof(struct share, node));
}

static bool is_further_behind(const struct heap_node *first_node, const struct heap_node *second_node)
{
    const struct share *first = share_of(first_node);
    const struct share *second = share_of(second_node);
    return (double)first->assigned_ns * (double)second->seen_ns < (double)second->assigned_ns * (double)first->seen_ns;
}

static struct pool *obtain_pool(struct stack_sampler *sampler, int32_t tid, uint32_t cpu, const struct offcpu_row *row)
{
    struct pool *pool =
        TABLE_OBTAIN(&sampler->pools, struct pool, &(struct pool_key){thread_key(tid, cpu), (uintptr_t)row});
    if (pool)
        pool->shares.precedes = is_further_behind;
    return pool;
}

static int add_weight(struct stack_sampler *sampler, struct pool *pool, offcpu_stack stack, uint64_t ns)
{
    struct share *share = TABLE_OBTAIN(&sampler->shares, struct share, &(struct share_key){pool->key, stack});
    if (!share)
        return -ENOMEM;

    pool->stack_count++;
    share->seen_ns += ns ? ns : 1;
    if (++share->seen_count == 1)
        return heap_push(&pool->shares, &share->node) ? 0 : -ENOMEM;
    heap_reorder(&pool->shares, &share->node);
    return 0;
}

/* The limit for a stall follows the stack's own mean too, so a stack whose intervals are all long keeps its weight. */
static int weigh_by_last_span(struct stack_sampler *sampler, struct pool *pool, offcpu_stack stack)
{
    const struct share *share = table_find(&sampler->shares, &(struct share_key){pool->key, stack});
    double usual_ns = pool->span_count > 1 ? pool->earlier_spans_ns / (double)(pool->span_count - 1) : 0;
    if (share)
        usual_ns = fmax(usual_ns, (double)share->seen_ns / (double)share->seen_count);
    bool has_stalled = usual_ns > 0 && (double)pool->last_span_ns > STALL_FACTOR * usual_ns;
    return add_weight(sampler, pool, stack, has_stalled ? (uint64_t)(STALL_FACTOR * usual_ns) : pool->last_span_ns);
}

int stack_sampler_offer(struct stack_sampler *sampler, const struct event *event, offcpu_stack stack, bool was_charged)
{
    struct pool *pool = obtain_pool(sampler, event->tid, event->place.cpu, event->row);
    if (!pool)
        return -ENOMEM;
    if (was_charged)
        return weigh_by_last_span(sampler, pool, stack);
    pool->stack_of_next_span = stack;
    return 0;
}

int stack_sampler_offer_time(struct stack_sampler *sampler, const struct event *event, const struct offcpu_row *row,
                             offcpu_stack stack)
{
    struct pool *pool = obtain_pool(sampler, event->tid, event->place.cpu, row);
    return pool ? add_weight(sampler, pool, stack, event->cost) : -ENOMEM;
}

static void assign(struct stack_sampler *sampler, struct pool *pool, struct span span)
{
    struct heap_node *node = heap_top(&pool->shares);
    if (node) {
        span.stack = (offcpu_stack)share_of(node)->key.stack;
        span.borrowed_worth_ns = (pool->earlier_spans_ns + (double)pool->last_span_ns) / (double)pool->stack_count;
        share_of(node)->assigned_ns += span.net_ns;
        heap_reorder(&pool->shares, node);
    }
    *(node ? &sampler->assigned_ns : &sampler->stackless_ns) += span.net_ns;
    span_send(&sampler->sink, &span);
}

int stack_sampler_add(struct stack_sampler *sampler, const struct span *span)
{
    struct pool *pool = obtain_pool(sampler, span->place.tid, span->place.cpu, span->row);
    if (!pool)
        return -ENOMEM;

    pool->earlier_spans_ns += (double)pool->last_span_ns;
    pool->last_span_ns = span->net_ns;
    pool->span_count++;
    if (pool->stack_of_next_span && weigh_by_last_span(sampler, pool, pool->stack_of_next_span))
        return -ENOMEM;
    pool->stack_of_next_span = OFFCPU_EMPTY_STACK;

    if (heap_top(&pool->shares)) {
        assign(sampler, pool, *span);
        return 0;
    }

    struct waiting_span *waiting = malloc(sizeof(*waiting));
    if (!waiting)
        return -ENOMEM;
    *waiting = (struct waiting_span){NULL, pool, *span};
    *(sampler->oldest ? &sampler->newest->next : &sampler->oldest) = waiting;
    sampler->newest = waiting;
    return 0;
}

void stack_sampler_advance(struct stack_sampler *sampler, uint64_t now)
{
    for (; sampler->oldest; forget_oldest(sampler)) {
        const struct waiting_span *oldest = sampler->oldest;
        bool is_overdue = now == UINT64_MAX || now - oldest->span.place.time > MAX_STACK_WAIT_NS;
        if (!is_overdue && !heap_top(&oldest->pool->shares))
            break;
        assign(sampler, oldest->pool, oldest->span);
    }
}
