#include "trace/stacksampler.h"

#include "base/heap.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* An interval this many times the usual length has another cause, and so most likely another stack. */
#define OUTLIER_FACTOR 50

struct pool_key {
    uint64_t thread;
    uint64_t row;
    uint64_t holds_outliers;
};

struct pool {
    struct pool_key key;
    struct heap shares;
    double spans_ns;
    uint64_t span_count;
    uint64_t stack_count;

    /* In the pool of the usual intervals, for the outliers too */
    struct pool *pool_of_last_span;
    uint64_t last_span_ns;
    offcpu_stack stack_of_next_span;
    offcpu_stack clock_stack; /* of the latest clock sample inside an interval */
    uint64_t clock_time;
    uint64_t clock_weight;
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

static struct pool *obtain_pool(struct stack_sampler *sampler, struct pool_key key)
{
    struct pool *pool = TABLE_OBTAIN(&sampler->pools, struct pool, &key);
    if (pool)
        pool->shares.precedes = is_further_behind;
    return pool;
}

static struct pool *usual_pool(struct stack_sampler *sampler, int32_t tid, uint32_t cpu, const struct offcpu_row *row)
{
    return obtain_pool(sampler, (struct pool_key){thread_key(tid, cpu), (uintptr_t)row, false});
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

int stack_sampler_offer(struct stack_sampler *sampler, const struct event *event, offcpu_stack stack, bool was_charged)
{
    struct pool *usual = usual_pool(sampler, event->tid, event->place.cpu, event->row);
    if (!usual)
        return -ENOMEM;
    if (was_charged)
        return add_weight(sampler, usual->pool_of_last_span ? usual->pool_of_last_span : usual, stack,
                          usual->last_span_ns);
    usual->stack_of_next_span = stack;
    return 0;
}

int stack_sampler_offer_clock(struct stack_sampler *sampler, const struct event *event, const struct offcpu_row *row,
                              offcpu_stack stack, const struct clock_offer *offer)
{
    struct pool *usual = usual_pool(sampler, event->tid, event->place.cpu, row);
    if (!usual)
        return -ENOMEM;
    if (!offer->entry)
        return offer->weight ? add_weight(sampler, usual, stack, offer->weight) : 0;
    /* Its pool is known only once the interval has ended. */
    usual->clock_weight = offer->weight + (usual->clock_time >= offer->entry->place.time ? usual->clock_weight : 0);
    usual->clock_stack = stack;
    usual->clock_time = event->place.time;
    return 0;
}

static void send_with(struct stack_sampler *sampler, const struct pool *pool, struct span span, offcpu_stack stack)
{
    span.stack = stack;
    span.borrowed_worth_ns = pool->spans_ns / fmax(1, (double)pool->stack_count);
    sampler->assigned_ns += span.net_ns;
    span_send(&sampler->sink, &span);
}

static void assign(struct stack_sampler *sampler, struct pool *pool, const struct span *span)
{
    struct heap_node *node = heap_top(&pool->shares);
    if (!node) {
        sampler->stackless_ns += span->net_ns;
        span_send(&sampler->sink, span);
        return;
    }
    struct share *share = share_of(node);
    share->assigned_ns += span->net_ns;
    heap_reorder(&pool->shares, node);
    send_with(sampler, pool, *span, (offcpu_stack)share->key.stack);
}

/* Adds the stacks that were sampled inside the span to its pool, and sets `own` to one of them. */
static int take_inner_stacks(struct stack_sampler *sampler, struct pool *usual, const struct span *span,
                             offcpu_stack *own)
{
    struct pool *pool = usual->pool_of_last_span;
    int failure = 0;
    if (span->type == SPAN_INTERVAL && usual->clock_stack && usual->clock_time >= span->place.time) {
        *own = usual->clock_stack;
        if (usual->clock_weight || pool != usual)
            failure = add_weight(sampler, pool, *own, usual->clock_weight ? usual->clock_weight : span->net_ns);
        usual->clock_stack = OFFCPU_EMPTY_STACK;
    }
    if (usual->stack_of_next_span && !failure) {
        *own = usual->stack_of_next_span;
        failure = add_weight(sampler, pool, *own, span->net_ns);
        usual->stack_of_next_span = OFFCPU_EMPTY_STACK;
    }
    return failure;
}

int stack_sampler_add(struct stack_sampler *sampler, const struct span *span)
{
    struct pool *usual = usual_pool(sampler, span->place.tid, span->place.cpu, span->row);
    if (!usual)
        return -ENOMEM;
    bool is_outlier = span->type == SPAN_INTERVAL && usual->spans_ns > 0 &&
                      (double)span->net_ns * (double)usual->span_count > OUTLIER_FACTOR * usual->spans_ns;
    struct pool *pool =
        is_outlier ? obtain_pool(sampler, (struct pool_key){usual->key.thread, usual->key.row, true}) : usual;
    if (!pool)
        return -ENOMEM;
    pool->spans_ns += (double)span->net_ns;
    pool->span_count++;
    usual->pool_of_last_span = pool;
    usual->last_span_ns = span->net_ns;

    offcpu_stack own = OFFCPU_EMPTY_STACK;
    if (take_inner_stacks(sampler, usual, span, &own))
        return -ENOMEM;
    if (is_outlier && own) {
        struct share *share = table_find(&sampler->shares, &(struct share_key){pool->key, own});
        share->assigned_ns += span->net_ns;
        heap_reorder(&pool->shares, &share->node);
        send_with(sampler, pool, *span, own);
        return 0;
    }
    if (heap_top(&pool->shares)) {
        assign(sampler, pool, span);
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
        assign(sampler, oldest->pool, &oldest->span);
    }
}
