#include "ledger/filter.h"

#include "decode/frames.h"
#include "decode/locks.h"

#include <stdlib.h>
#include <string.h>

static bool passes_number(const struct offcpu_number_filter *filter, uint64_t number)
{
    for (size_t i = 0; i < filter->count; i++) {
        if (number >= filter->items[i].first && number <= filter->items[i].last)
            return true;
    }
    return !filter->count;
}

bool passes_kind(const struct offcpu_query *query, enum offcpu_kind kind)
{
    if (kind != OFFCPU_LOCK && (filters_locks(query) || query->grouping == OFFCPU_BY_ADDRESS))
        return false;
    return query->kinds & 1U << kind && (kind == OFFCPU_SOFTIRQ || query->grouping != OFFCPU_BY_HANDLER);
}

bool passes_thread(const struct offcpu_query *query, const struct member *member)
{
    return passes_number(&query->tids, (uint64_t)member->tid) && passes_number(&query->pids, (uint64_t)member->pid);
}

static bool passes_cgroup(const struct offcpu_name_filter *filter, const char *path)
{
    for (size_t i = 0; path && i < filter->count; i++) {
        if (strcmp(filter->items[i] + (*filter->items[i] == '/'), path + (*path == '/')) == 0)
            return true;
    }
    return !filter->count;
}

bool passes_place(const struct offcpu_query *query, struct roster *roster, const struct offcpu_place *place)
{
    if (place->time < query->from || (query->to && place->time >= query->to) ||
        !passes_number(&query->cpus, place->cpu))
        return false;
    const struct member *member = roster_obtain(roster, place->tid);
    return member && passes_thread(query, member) &&
           passes_cgroup(&query->cgroups, texts_get(roster->texts, member_cgroup(member, place->time)));
}

bool passes_lock_type(const struct offcpu_query *query, uint32_t flags)
{
    for (size_t i = 0; i < query->lock_types.count; i++) {
        if (lock_type_matches(flags, query->lock_types.items[i]))
            return true;
    }
    return !query->lock_types.count;
}

bool passes_lock(const struct offcpu_query *query, uint64_t address, const char *symbol)
{
    for (size_t i = 0; i < query->locks.count; i++) {
        const char *item = query->locks.items[i];
        char *end;
        if (strtoull(item, &end, 16) == address && !*end)
            return true;
        size_t length = strlen(item);
        if (symbol && strncmp(symbol, item, length) == 0 && (!symbol[length] || symbol[length] == '+'))
            return true;
    }
    return !query->locks.count;
}

bool passes_lock_stack(const struct offcpu_query *query, const struct offcpu_record *record)
{
    for (size_t i = 0; i < query->lock_frames.count; i++) {
        for (size_t depth = 0; depth < record->kernel_frame_count; depth++) {
            if (strstr(frame_name(record, depth), query->lock_frames.items[i]))
                return true;
        }
    }
    return !query->lock_frames.count;
}

bool filters_locks(const struct offcpu_query *query)
{
    return query->lock_types.count || query->locks.count || query->lock_frames.count;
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
