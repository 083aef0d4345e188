#include "aggregate/filter.h"

#include "base/printable.h"
#include "model/locks.h"

#include <stdlib.h>

static bool passes_number(const struct offcpu_number_filter *filter, uint64_t number)
{
    for (size_t i = 0; i < filter->count; i++) {
        if (number >= filter->items[i].first && number <= filter->items[i].last)
            return true;
    }
    return !filter->count;
}

static bool filters_locks(const struct offcpu_query *query)
{
    return query->lock_types.count || query->locks.count || query->lock_frames.count;
}

bool passes_kind(const struct offcpu_query *query, enum offcpu_kind kind)
{
    if (kind != OFFCPU_LOCK && (filters_locks(query) || query->grouping == OFFCPU_BY_ADDRESS))
        return false;
    return query->kinds & 1U << kind && (kind == OFFCPU_SOFTIRQ || query->grouping != OFFCPU_BY_HANDLER);
}

bool passes_thread(const struct offcpu_query *query, const struct thread *thread)
{
    const struct offcpu_thread identity = thread_identity(thread);
    bool passes_tid = passes_number(&query->tids, (uint64_t)identity.tid) ||
                      (thread->former_tid && passes_number(&query->tids, (uint64_t)thread->former_tid));
    return passes_tid && passes_number(&query->pids, (uint64_t)identity.pid);
}

static bool passes_cgroup(const struct offcpu_name_filter *filter, const char *path)
{
    for (size_t i = 0; path && i < filter->count; i++) {
        const char *rest = skip_name(path + (*path == '/'), filter->items[i] + (*filter->items[i] == '/'));
        if (rest && !*rest)
            return true;
    }
    return !filter->count;
}

static bool passes_lock_type(const struct offcpu_query *query, uint32_t flags)
{
    for (size_t i = 0; i < query->lock_types.count; i++) {
        if (lock_type_matches(flags, query->lock_types.items[i]))
            return true;
    }
    return !query->lock_types.count;
}

static bool passes_lock(const struct offcpu_query *query, uint64_t address, const char *symbol)
{
    for (size_t i = 0; i < query->locks.count; i++) {
        const char *item = query->locks.items[i];
        char *end;
        if (strtoull(item, &end, 16) == address && !*end)
            return true;
        const char *rest = symbol ? skip_name(symbol, item) : NULL;
        if (rest && (!*rest || *rest == '+'))
            return true;
    }
    return !query->locks.count;
}

static bool passes_lock_stack(const struct offcpu_query *query, const char *frames)
{
    for (size_t i = 0; frames && i < query->lock_frames.count; i++) {
        if (contains_name(frames, query->lock_frames.items[i]))
            return true;
    }
    return !query->lock_frames.count;
}

bool passes_span(const struct offcpu_query *query, const struct span *span)
{
    const struct site site = span->site ? *span->site : (struct site){0};
    if (span->wait &&
        !(passes_lock_type(query, span->wait->flags) && passes_lock(query, span->wait->address, site.lock_symbol) &&
          passes_lock_stack(query, site.kernel_frames)))
        return false;
    /* A latency belongs to the softirq at its end. */
    uint64_t time = span->feeds & FEEDS_LATENCIES ? span->end : span->place.time;
    return time >= query->from && (!query->to || time < query->to) && passes_number(&query->cpus, span->place.cpu) &&
           passes_thread(query, span->thread) && passes_cgroup(&query->cgroups, thread_cgroup(span->thread, time));
}

uint64_t net_in_range(const struct span *span, const struct span_request *request)
{
    if (span->type != SPAN_SAMPLE)
        return part_in_range(span, span->net_ns, request);
    return span->place.time >= request->from && span->place.time < request->to ? span->net_ns : 0;
}

bool filters_more_than_threads_and_time(const struct offcpu_query *query)
{
    return query->cpus.count || query->cgroups.count || filters_locks(query);
}

bool filters_anything(const struct offcpu_query *query)
{
    return filters_more_than_threads_and_time(query) || query->from || query->to || query->tids.count ||
           query->pids.count;
}
