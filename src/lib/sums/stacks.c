#include "sums/stacks.h"

#include "base/saturate.h"

#include <errno.h>
#include <stdlib.h>

/* A stack, and the time that it has been given so far. */
struct drawn_stack {
    bool is_set;
    offcpu_stack stack;
    double given_ns;
};

struct thread_pool {
    struct thread_key {
        const struct thread *thread;
        uint64_t sort;
    } key;
    struct drawn_stack latest;

    struct waiting_sum *first;
    struct waiting_sum *last;
};

struct name_pool {
    struct name_key {
        const char *name;
        uint64_t sort;
        int64_t pid;
    } key;
    struct drawn_stack latest;
};

struct waiting_sum {
    struct waiting_sum *next; /* of all */
    struct waiting_sum *next_in_pool;
    struct thread_pool *pool; /* NULL once it has been sent */
    struct span span;
    struct lock_wait wait;
    struct drawn_stack of_name; /* as it was at the time */
};

void sum_stacks_deinit(struct sum_stacks *stacks)
{
    while (stacks->oldest) {
        struct waiting_sum *next = stacks->oldest->next;
        free(stacks->oldest);
        stacks->oldest = next;
    }
    shares_deinit(&stacks->shares);
    table_deinit(&stacks->by_thread);
    table_deinit(&stacks->by_name);
}

/*
 * Spans that borrow one sampled stack are all right or all wrong: their errors are fully correlated and add linearly,
 * so the variance of their total T is T^2. Consumers add up `ns * borrowed_worth_ns` for each span, and
 * (T + ns)^2 - T^2 = ns * (2T + ns).
 */
static void send_first(const struct sum_stacks *stacks, struct thread_pool *pool, struct drawn_stack *drawn)
{
    struct waiting_sum *waiting = pool->first;
    pool->first = waiting->next_in_pool;
    waiting->pool = NULL;
    double ns = waiting->span.feeds & FEEDS_STACKS ? (double)span_listed_ns(&waiting->span) : 0;
    waiting->span.stack = drawn->is_set ? drawn->stack : waiting->span.stack;
    waiting->span.borrowed_worth_ns = drawn->is_set ? 2 * drawn->given_ns + ns : 0;
    drawn->given_ns += ns;
    span_send(&stacks->sink, &waiting->span);
}

/* Only spans of one sort share stacks: the same row, reason of waiting, or kernel stack of a lock wait. */
static uint64_t sort_of(const struct span *span)
{
    if (span->wait)
        return span->wait->kernel_stack ^ (uintptr_t)span->row;
    return span->row ? (uintptr_t)span->row : (uint64_t)span->activity * CALL_COUNT + span->call;
}

static struct name_key name_of(const struct span *span)
{
    return (struct name_key){span->thread->name, sort_of(span), span->place.pid};
}

static int hold(struct sum_stacks *stacks, struct thread_pool *pool, const struct span *span)
{
    struct waiting_sum *waiting = malloc(sizeof(*waiting));
    if (!waiting)
        return -ENOMEM;
    *waiting = (struct waiting_sum){.pool = pool, .span = *span};
    waiting->span.sum = NULL;
    if (span->wait) {
        waiting->wait = *span->wait;
        waiting->span.wait = &waiting->wait;
    }
    const struct name_key key = name_of(span);
    struct name_pool *others = pool->latest.is_set ? NULL : table_find(&stacks->by_name, &key);
    if (others) {
        waiting->of_name = others->latest;
        others->latest.given_ns += (double)span_listed_ns(span);
    }
    *(pool->first ? &pool->last->next_in_pool : &pool->first) = waiting;
    *(stacks->oldest ? &stacks->newest->next : &stacks->oldest) = waiting;
    pool->last = stacks->newest = waiting;
    return 0;
}

static uint64_t interrupt_ns(const struct span *span)
{
    return span->row && !span->wait ? span->net_ns : 0;
}

/*
 * The collector samples a wait in proportion to its whole length. Keeping the sample with the probability part / whole
 * makes that proportional to the part's length.
 */
static bool is_drawn_for(const struct sum *sum, const struct span *part)
{
    return sum_lot(sum) % (sum->span.net_ns | 1) <= part->net_ns;
}

/* `pool` is NULL if it needs no other stack. */
static int send_or_hold(struct sum_stacks *stacks, struct thread_pool *pool, const struct span *span)
{
    if (pool)
        return hold(stacks, pool, span);
    span_send(&stacks->sink, span);
    return 0;
}

static int send_by_culprit(struct sum_stacks *stacks, struct thread_pool *pool, const struct sum *sum, struct span span)
{
    if (span.row || !stacks->shares.threads)
        return send_or_hold(stacks, pool, &span);
    shares_split(&stacks->shares, sum, &span);
    int failure = stacks->shares.out_of_memory ? -ENOMEM : 0;
    uint64_t largest_ns = 0;
    ARRAY_FOR_EACH (const struct piece, piece, &stacks->shares.pieces) {
        struct span share = span;
        share.feeds = FEEDS_STACKS | (piece->blame.by ? FEEDS_BLAME : 0);
        share.blame = piece->blame;
        share.net_ns = piece->ns;
        share.place.time = piece->start;
        share.end = piece->end;
        failure = failure ? failure : send_or_hold(stacks, pool, &share);
        if (piece->ns > largest_ns) {
            largest_ns = piece->ns;
            span.blame = piece->blame;
        }
    }
    span.feeds &= FEEDS_SLOWEST;
    return failure || !span.feeds ? failure : send_or_hold(stacks, pool, &span);
}

static int add_part(struct sum_stacks *stacks, const struct sum *sum, struct span span, offcpu_stack stack)
{
    bool is_whole = sum->has_stack || (span.row && sum_has_flag(sum, OWN_IS_OPEN));
    bool is_single = span.row ? span.count == 1 : sum_is_one_wait(sum) && activity_is_stall(span.activity);
    /* Without its call, a wait that never ended may be in any other place than the thread's earlier ones. */
    bool borrows = !sum->has_stack && (!sum_has_flag(sum, OWN_IS_OPEN) || span.call);
    span.feeds = FEEDS_STACKS | (is_whole ? FEEDS_LENGTHS | FEEDS_FAILURES : 0) | (is_single ? FEEDS_SLOWEST : 0);
    span.has_sampled_stack = span.row ? details_of_row(span.row)->summed_ns != 0 : borrows;
    span.stack = stack;
    stacks->total_ns = saturating_sum(stacks->total_ns, interrupt_ns(&span));
    int failure = borrows ? 0 : send_by_culprit(stacks, NULL, sum, span);
    if (failure || (!borrows && !sum->has_stack))
        return failure;

    struct thread_pool *pool =
        TABLE_OBTAIN(&stacks->by_thread, struct thread_pool, &(struct thread_key){span.thread, sort_of(&span)});
    if (!pool)
        return -ENOMEM;
    if (borrows)
        return send_by_culprit(stacks, pool, sum, span);
    /* A slow wait is unlike the short ones, but better than no stack at all. */
    if (!sum_has_flag(sum, OWN_IS_DRAWN | OWN_IS_EXTRA)) {
        if (span.call && !pool->latest.is_set)
            pool->latest = (struct drawn_stack){true, stack, 0};
        return 0;
    }
    bool is_drawn = is_drawn_for(sum, &span);
    if (is_drawn || !pool->latest.is_set)
        pool->latest = (struct drawn_stack){true, stack, 0};
    while (is_drawn && pool->first)
        send_first(stacks, pool, &pool->latest);
    if (!sum_has_flag(sum, OWN_IS_DRAWN))
        return 0;
    const struct name_key key = name_of(&span);
    struct name_pool *others = TABLE_OBTAIN(&stacks->by_name, struct name_pool, &key);
    if (others)
        others->latest = pool->latest;
    return others ? 0 : -ENOMEM;
}

int sum_stacks_add(struct sum_stacks *stacks, const struct sum *sum, offcpu_stack stack)
{
    if (sum->span.row)
        return add_part(stacks, sum, sum->span, stack);
    uint64_t reclaim_ns = stacks->shares.threads ? sum_culprit(sum, OWN_RECLAIM).ns : 0;
    if (reclaim_ns)
        span_send(&stacks->sink,
                  &(struct span){SPAN_ACTIVITY, FEEDS_BLAME, .activity = ACTIVITY_RECLAIM,
                                 .blame.by = shares_memory_culprit(&stacks->shares, sum), .place = sum->span.place,
                                 .end = sum->span.end, .thread = sum->span.thread, .net_ns = reclaim_ns});
    struct span parts[MAX_WAIT_PARTS];
    int failure = 0;
    for (size_t i = 0, count = sum_wait_parts(sum, parts); i < count && !failure; i++)
        failure = add_part(stacks, sum, parts[i], stack);
    return failure;
}

static void give_up_on(struct sum_stacks *stacks, struct waiting_sum *waiting)
{
    struct drawn_stack *drawn = &waiting->pool->latest;
    if (!drawn->is_set) {
        const struct name_key key = name_of(&waiting->span);
        struct name_pool *later = waiting->of_name.is_set ? NULL : table_find(&stacks->by_name, &key);
        drawn = later ? &later->latest : &waiting->of_name;
        uint64_t *ns = drawn->is_set ? &stacks->borrowed_ns : &stacks->stackless_ns;
        *ns = saturating_sum(*ns, interrupt_ns(&waiting->span));
    }
    send_first(stacks, waiting->pool, drawn);
}

void sum_stacks_advance(struct sum_stacks *stacks, uint64_t now)
{
    for (struct waiting_sum *waiting; (waiting = stacks->oldest);) {
        if (waiting->pool && now != UINT64_MAX && saturating_difference(now, waiting->span.end) < MAX_SUM_WAIT_NS)
            return;
        if (waiting->pool)
            give_up_on(stacks, waiting);
        stacks->oldest = waiting->next;
        free(waiting);
    }
}
