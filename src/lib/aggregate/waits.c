#include "aggregate/waits.h"

#include "aggregate/filter.h"
#include "base/saturate.h"
#include "base/statistics.h"

struct wait_total {
    struct wait_key {
        uint64_t reason;
        const char *pattern;
        const char *functions;
        uint64_t call;
    } key;
    const struct thread *thread; /* the first */
    bool has_several_names;
    bool is_in_mutex;
    const char *innermost;
    const char *caller;
    uint64_t ns;
    uint64_t summed_ns; /* with a stack that was drawn for another wait */
    double variance;
};

bool waits_add(struct table *totals, const struct span *span, const char *pattern, const struct span_request *request)
{
    uint64_t ns = net_in_range(span, request);
    if (!ns)
        return true;
    uint64_t call = span->activity == ACTIVITY_RUN_QUEUE ? CALL_UNKNOWN : span->call ? span->call : span->site->call;
    struct wait_total *total =
        TABLE_OBTAIN(totals, struct wait_total,
                     &(struct wait_key){activity_as_shown(span->activity), pattern, span->site->functions, call});
    if (!total)
        return false;
    total->thread = total->thread ? total->thread : span->thread;
    total->has_several_names |= span->thread->name != total->thread->name;
    total->innermost = span->site->innermost;
    total->caller = span->site->named_caller;
    total->is_in_mutex = !span->call && call && span->site->is_in_mutex;
    saturating_add(&total->ns, ns);
    saturating_add(&total->summed_ns, span->has_sampled_stack ? ns : 0);
    total->variance += (double)ns * span->borrowed_worth_ns;
    return true;
}

static enum blocking blocking_of(const struct listed_wait *wait, const struct coverage *coverage)
{
    if (wait->activity == ACTIVITY_RUN_QUEUE)
        return BLOCKING_UNKNOWN;
    if (activity_holds_up(wait->activity) || wait->is_for_mutex || wait->call == CALL_MEMORY ||
        wait->call == CALL_STOPPED)
        return BLOCKING_BLOCKED;
    return coverage->has_blocked ? BLOCKING_IDLE : BLOCKING_UNKNOWN;
}

static bool append(struct array *list, struct listed_wait wait, const struct wall_split *pool,
                   const struct coverage *coverage)
{
    wait.shown.size = sizeof(wait.shown);
    wait.shown.reason = activity_table[wait.activity].wait.reason;
    wait.shown.is_lower_bound =
        coverage->lacks_records || (wait.activity == ACTIVITY_RUN_QUEUE && wall_split_lacks_wakeups(pool));
    wait.is_for_mutex |= wait.activity == ACTIVITY_MUTEX;
    wait.blocking = blocking_of(&wait, coverage);
    struct listed_wait *slot = array_append(list, sizeof(*slot));
    if (slot)
        *slot = wait;
    return slot;
}

static bool list_pools(const struct pools *pools, const struct coverage *coverage, struct array *list)
{
    const struct pool *pool;
    for (size_t i = 0; (pool = pools_at(pools, i)); i++) {
        const struct wall_parts parts = wall_parts_of(&pool->sum);
        for (enum activity part = 0; pool->sum.details.has_waits && part < PART_COUNT; part++) {
            const struct offcpu_wait wait = {
                .threads = pool->sum.uses.thread.name, .method = OFFCPU_MEASURED, .total_ns = parts.ns[part]};
            if (activity_table[part].wait.name && wait.total_ns &&
                !append(list, (struct listed_wait){wait, .activity = part}, &pool->sum, coverage))
                return false;
        }
    }
    return true;
}

static struct wait_key key_of_reason(const struct wait_total *total)
{
    return (struct wait_key){total->key.reason, total->key.pattern, NULL, 0};
}

static bool list_stacks(const struct table *totals, struct table *by_reason, const struct pools *pools,
                        const struct coverage *coverage, struct array *list)
{
    TABLE_FOR_EACH (const struct wait_total, total, totals) {
        const struct wait_key key = key_of_reason(total);
        struct wait_total *sum = TABLE_OBTAIN(by_reason, struct wait_total, &key);
        if (!sum)
            return false;
        saturating_add(&sum->summed_ns, total->summed_ns);
        sum->variance += total->variance;
    }
    TABLE_FOR_EACH (const struct wait_total, total, totals) {
        const struct wait_key key = key_of_reason(total);
        const struct wait_total *of_reason = table_find(by_reason, &key);
        const struct pool *pool = pools_find(pools, total->thread);
        const struct offcpu_wait wait = {
            .threads = total->has_several_names || forks_include(&pools->forks, total->thread) ? key.pattern
                                                                                               : total->thread->name,
            .stack = total->key.functions,
            .innermost = total->innermost,
            .method = of_reason->summed_ns ? OFFCPU_SCALED : OFFCPU_MEASURED,
            .total_ns = total->ns,
            .error_ns = error_of_borrowing(total->variance, of_reason->variance, of_reason->summed_ns),
        };
        const struct listed_wait listed = {wait, (enum activity)key.reason, (enum sleep_call)total->key.call,
                                           .is_for_mutex = total->is_in_mutex, total->caller};
        if (pool && !append(list, listed, &pool->sum, coverage))
            return false;
    }
    return true;
}

static int compare_waits(const void *first_wait, const void *second_wait)
{
    const struct listed_wait *first = first_wait;
    const struct listed_wait *second = second_wait;
    int order = COMPARE(first->blocking == BLOCKING_IDLE, second->blocking == BLOCKING_IDLE);
    order = order ? order : COMPARE(second->shown.total_ns, first->shown.total_ns);
    order = order ? order : COMPARE(first->shown.reason, second->shown.reason);
    order = order ? order : COMPARE(first->activity, second->activity);
    order = order ? order : compare_texts(first->shown.threads, second->shown.threads);
    order = order ? order : COMPARE(first->call, second->call);
    return order ? order : compare_texts(first->shown.stack, second->shown.stack);
}

bool waits_list(const struct table *totals, const struct pools *pools, const struct coverage *coverage,
                struct array *list)
{
    struct table by_reason = {0};
    bool is_listed =
        totals->count ? list_stacks(totals, &by_reason, pools, coverage, list) : list_pools(pools, coverage, list);
    table_deinit(&by_reason);
    array_sort(list, sizeof(struct listed_wait), compare_waits);
    return is_listed;
}
