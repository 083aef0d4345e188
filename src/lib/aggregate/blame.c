#include "aggregate/blame.h"

#include "aggregate/filter.h"
#include "base/saturate.h"
#include "base/statistics.h"

struct amount {
    uint64_t ns;
    uint64_t drawn_ns; /* with a culprit that chance has chosen */
    double variance;
};

struct blame_total {
    struct blame_key {
        const void *victims; /* a pattern, or a thread */
        const struct culprit *by;
        const char *functions;
        uint64_t activity;
    } key;
    const struct thread *thread;
    const char *caller;
    struct amount amount;
};

/* A line, a group, or all of one pool and reason */
struct merged {
    struct merged_key {
        struct victims {
            const struct pool *pool;
            uint64_t activity;
        } victims;
        struct blamed by;
    } key;
    struct blamed shown;
    uint64_t largest_ns;
    struct amount amount;
};

struct blamed blamed_for(const struct span *span)
{
    static const struct site nowhere;
    const struct site *site = span->site ? span->site : &nowhere;
    return span->blame.by ? (struct blamed){span->blame.by->key, site->culprit_functions, site->culprit_caller}
                          : (struct blamed){0};
}

static void add_amount(struct amount *sum, struct amount amount)
{
    *sum = (struct amount){saturating_sum(sum->ns, amount.ns), saturating_sum(sum->drawn_ns, amount.drawn_ns),
                           sum->variance + amount.variance};
}

bool blame_add(struct table *totals, const struct span *span, const char *pattern, const struct span_request *request)
{
    uint64_t ns = net_in_range(span, request);
    if (!ns || !span->blame.by)
        return true;
    const struct blamed by = blamed_for(span);
    struct blame_total *total =
        TABLE_OBTAIN(totals, struct blame_total,
                     &(struct blame_key){pattern ? (const void *)pattern : span->thread, span->blame.by, by.functions,
                                         by.who.reason == BLAME_MEMORY ? ACTIVITY_RECLAIM : span->activity});
    if (!total)
        return false;
    total->thread = span->thread;
    total->caller = by.caller;
    add_amount(&total->amount,
               (struct amount){ns, span->blame.worth_ns > 0 ? ns : 0, (double)ns * span->blame.worth_ns});
    return true;
}

/* `key` is what the merged ones share. */
static bool merge(struct table *table, struct victims victims, struct blamed key, struct blamed by,
                  struct amount amount)
{
    struct merged *merged = TABLE_OBTAIN(table, struct merged, &(struct merged_key){victims, key});
    if (!merged)
        return false;
    struct blamed *shown = &merged->shown;
    if (!merged->amount.ns)
        *shown = by;
    shown->who.pid = shown->who.pid == by.who.pid ? by.who.pid : 0;
    shown->who.tid = shown->who.tid == by.who.tid ? by.who.tid : 0;
    shown->who.comm = shown->who.comm == by.who.comm ? by.who.comm : key.who.comm;
    if (amount.ns > merged->largest_ns ||
        (amount.ns == merged->largest_ns && compare_texts(by.functions, shown->functions) < 0)) {
        merged->largest_ns = amount.ns;
        shown->functions = by.functions;
    }
    add_amount(&merged->amount, amount);
    return true;
}

static struct blamed only_reason(const struct blamed *by)
{
    return (struct blamed){.who.reason = by->who.reason};
}

static int compare_lines(const void *first_line, const void *second_line)
{
    const struct blame_line *first = first_line;
    const struct blame_line *second = second_line;
    const struct culprit_key *one = &first->by.who;
    const struct culprit_key *other = &second->by.who;
    int order = COMPARE(second->total_ns, first->total_ns);
    order = order ? order : COMPARE(one->reason, other->reason);
    order = order ? order : COMPARE(first->activity, second->activity);
    order = order ? order : pool_compare(first->pool, second->pool);
    order = order ? order : COMPARE(one->tid, other->tid);
    order = order ? order : compare_texts(one->comm, other->comm);
    order = order ? order : compare_texts(one->name, other->name);
    order = order ? order : compare_texts(one->cgroup, other->cgroup);
    return order ? order : compare_texts(first->by.functions, second->by.functions);
}

/* A culprit that has lost its lots is as inexact as one that has won. */
static bool list(struct array *lines, const struct table *table, const struct table *by_reason)
{
    TABLE_FOR_EACH (const struct merged, merged, table) {
        const struct merged *all =
            table_find(by_reason, &(struct merged_key){merged->key.victims, only_reason(&merged->shown)});
        struct blame_line *line = array_append(lines, sizeof(*line));
        if (!line)
            return false;
        *line = (struct blame_line){
            merged->key.victims.pool,
            (enum activity)merged->key.victims.activity,
            merged->shown,
            all->amount.drawn_ns ? OFFCPU_SCALED : OFFCPU_MEASURED,
            merged->amount.ns,
            error_of_borrowing(merged->amount.variance, all->amount.variance, all->amount.drawn_ns)};
    }
    array_sort(lines, sizeof(struct blame_line), compare_lines);
    return true;
}

static struct blamed group_of(struct texts *texts, const struct blamed *by, int32_t pid)
{
    const struct culprit_key *who = &by->who;
    return (struct blamed){
        {who->comm ? name_pattern(texts, who->comm) : NULL, who->cgroup, who->name, pid, .reason = who->reason},
        .caller = by->caller};
}

static uint64_t total_in(const struct table *table, struct victims victims, struct blamed key)
{
    const struct merged *merged = table_find(table, &(struct merged_key){victims, key});
    return merged ? merged->amount.ns : 0;
}

/* A process with most of its name's time stands by itself, so that a namesake cannot cost it its id. */
static bool fill_groups(struct table *groups, const struct table *lines, struct texts *texts)
{
    struct table by_name = {0};
    struct table by_process = {0};
    bool is_filled = true;
    TABLE_FOR_EACH (const struct merged, line, lines) {
        const struct blamed *by = &line->shown;
        is_filled &= merge(&by_name, line->key.victims, group_of(texts, by, 0), *by, line->amount) &&
                     merge(&by_process, line->key.victims, group_of(texts, by, by->who.pid), *by, line->amount);
    }
    TABLE_FOR_EACH (const struct merged, line, lines) {
        const struct blamed name = group_of(texts, &line->shown, 0);
        const struct blamed process = group_of(texts, &line->shown, line->shown.who.pid);
        bool is_main =
            total_in(&by_process, line->key.victims, process) > total_in(&by_name, line->key.victims, name) / 2;
        is_filled &= merge(groups, line->key.victims, is_main ? process : name, line->shown, line->amount);
    }
    table_deinit(&by_name);
    table_deinit(&by_process);
    return is_filled;
}

bool blame_lists_fill(struct blame_lists *lists, const struct table *totals, const struct pools *pools)
{
    struct table lines = {0};
    struct table groups = {0};
    struct table by_reason = {0};
    bool is_filled = true;
    TABLE_FOR_EACH (const struct blame_total, total, totals) {
        const struct victims victims = {pools_find(pools, total->thread), total->key.activity};
        const struct blamed by = {total->key.by->key, total->key.functions, total->caller};
        is_filled &= !victims.pool || (merge(&lines, victims, by, by, total->amount) &&
                                       merge(&by_reason, victims, only_reason(&by), by, total->amount));
    }
    is_filled = is_filled && fill_groups(&groups, &lines, &lists->texts) && list(&lists->lines, &lines, &by_reason) &&
                list(&lists->groups, &groups, &by_reason);
    table_deinit(&lines);
    table_deinit(&groups);
    table_deinit(&by_reason);
    return is_filled && !lists->texts.out_of_memory;
}

void blame_lists_deinit(struct blame_lists *lists)
{
    array_deinit(&lists->lines);
    array_deinit(&lists->groups);
    texts_deinit(&lists->texts);
}
