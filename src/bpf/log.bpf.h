/* Adds to this CPU's log. The programs of interrupts and of locks can nest in others, but never share an entry with
 * them. */
#pragma once

#include "bpf/state.bpf.h"

/* NULL where the log has no block. */
static __always_inline struct entry *entry_at(const struct cpu_state *cpu, __u64 position)
{
    __u32 index = log_index(&cpu->log, position);
    return bpf_map_lookup_elem(&logs, &index);
}

/* Global, so that the verifier checks it once. */
__noinline __u64 reserve_entries(__u32 count)
{
    struct cpu_state *cpu = this_cpu();
    return cpu ? log_reserve(&cpu->log, &block_pool, count) : NO_POSITION;
}

static __always_inline __u64 window_of(__u64 time)
{
    return (time >> WINDOW_BITS) + 1;
}

/* The entry is zeroed. `position` is where it is. */
static __noinline struct entry *append(struct cpu_state *cpu, const struct identity *who, const struct amounts *amounts,
                                       __u16 *position)
{
    bool is_lock = amounts->type == ENTRY_LOCK;
    __u64 head = reserve_entries(1 + is_lock);
    struct entry *entry = head == NO_POSITION ? NULL : entry_at(cpu, head);
    if (!entry) {
        __sync_fetch_and_add(&cpu->lost_entries, !is_lock);
        return NULL;
    }
    *position = head;
    entry->window = window_of(amounts->end);
    entry->who = *who;
    entry->amounts.type = amounts->type;
    entry->amounts.source = amounts->source;
    entry->amounts.start = amounts->start;
    entry->amounts.end = amounts->end;
    entry->min_ns = NEVER;
    return entry;
}

static __always_inline __u32 hint_of(const struct identity *who, const struct amounts *amounts)
{
    __u64 key = (amounts->source << 2 ^ amounts->type) + ((__u64)who->tid << 32);
    return key * GOLDEN_RATIO >> 52;
}

static __always_inline bool takes(const struct entry *entry, const struct identity *who, const struct amounts *amounts)
{
    /* One branch, for the verifier's sake. */
    __u64 difference = (entry->window ^ window_of(amounts->end)) | (entry->who.life ^ who->life) |
                       (entry->amounts.source ^ amounts->source) | (__u32)(entry->who.tid ^ who->tid) |
                       (entry->amounts.type ^ amounts->type) | entry->is_closed;
    if (settings.cuts == CUTS_AT_EPOCHS)
        difference |= ((entry->amounts.start ^ amounts->end) | (amounts->start ^ amounts->end)) >> EPOCH_BITS;
    if (settings.cuts == CUTS_AT_CUT_TIME) {
        __u64 cut = cut_time;
        difference |= (((entry->amounts.start - cut) | (amounts->start - cut)) & ~(amounts->end - cut)) >> 63;
    }
    barrier_var(difference);
    return !difference;
}

/* Two hints say where an open sum may be. If both are wrong, there is just one sum more. */
static __always_inline struct entry *find_sum(struct cpu_state *cpu, const struct identity *who,
                                              const struct amounts *amounts)
{
    __u32 hint = hint_of(who, amounts);
    struct entry *entry = entry_at(cpu, cpu->open_sums[hint % OPEN_SUMS]);
    if (entry && takes(entry, who, amounts))
        return entry;
    entry = entry_at(cpu, cpu->open_sums[(hint ^ 1) % OPEN_SUMS]);
    return entry && takes(entry, who, amounts) ? entry : NULL;
}

static __noinline struct entry *open_sum(struct cpu_state *cpu, const struct identity *who,
                                         const struct amounts *amounts, __u64 name, __u16 *position)
{
    struct entry *entry = append(cpu, who, amounts, position);
    if (!entry)
        return NULL;
    if (name)
        bpf_probe_read_kernel_str(entry->name, sizeof(entry->name), (const void *)name);
    /* A long one stays by itself, so that every sum lies within 10 ms. */
    entry->is_closed = amounts->end - amounts->start >= HISTOGRAM_LIMIT_NS;
    if (!entry->is_closed) {
        __u32 hint = hint_of(who, amounts);
        cpu->open_sums[(hint ^ 1) % OPEN_SUMS] = cpu->open_sums[hint % OPEN_SUMS];
        cpu->open_sums[hint % OPEN_SUMS] = *position;
    }
    return entry;
}

static __always_inline struct entry *find_sum_for(struct cpu_state *cpu, const struct identity *who,
                                                  const struct amounts *amounts)
{
    return amounts->end - amounts->start < HISTOGRAM_LIMIT_NS ? find_sum(cpu, who, amounts) : NULL;
}

static __always_inline void add_amounts(struct entry *sum, const struct amounts *amounts)
{
    /* A wait whose stack could not be sent comes late. */
    if (amounts->type == ENTRY_TIMES && amounts->start < sum->amounts.start)
        sum->amounts.start = amounts->start;
    if (amounts->end > sum->amounts.end)
        sum->amounts.end = amounts->end;
    if (amounts->running_ns) {
        sum->amounts.running_ns += amounts->running_ns;
        sum->amounts.reclaim_ns += amounts->reclaim_ns;
        return;
    }
    __u64 ns = amounts->ns;
    sum->count++;
    sum->amounts.ns += ns;
    sum->amounts.own_ns += amounts->own_ns;
    sum->amounts.io_ns += amounts->io_ns;
    sum->amounts.throttled_ns += amounts->throttled_ns;
    sum->amounts.wakeup_ns += amounts->wakeup_ns;
    sum->amounts.unhandled += amounts->unhandled;
    if (ns < sum->min_ns)
        sum->min_ns = ns;
    if (ns >= sum->max_ns) {
        sum->max_ns = ns;
        sum->max_at = amounts->start;
    }
    if (amounts->type == ENTRY_TIMES || ns >= HISTOGRAM_LIMIT_NS)
        return;
    __u64 bucket = histogram_bucket(ns);
    barrier_var(bucket);
    if (bucket < HISTOGRAM_BUCKETS)
        sum->is_closed |= ++sum->histogram[bucket] == 0xffff;
}

/*
 * Returns the sum, or NULL if the log is full. `name` is the address of a handler's name, or 0. It is inlined since a
 * call costs more than all its work.
 */
static __always_inline struct entry *add_to_sum(struct cpu_state *cpu, const struct identity *who,
                                                const struct amounts *amounts, __u64 name)
{
    __u16 position;
    struct entry *sum = find_sum_for(cpu, who, amounts);
    if (sum || (sum = open_sum(cpu, who, amounts, name, &position)))
        add_amounts(sum, amounts);
    return sum;
}

/* Global, since the verifier of Linux 7.2 loses track of a stack variable that is passed down several calls. */
__noinline int add_rarely(const struct identity *who, const struct amounts *amounts, __u64 name)
{
    struct cpu_state *cpu = this_cpu();
    if (cpu && who && amounts)
        add_to_sum(cpu, who, amounts, name);
    return 0;
}

/* Tells the loader that a target has changed. Returns false if the log is full. */
static __noinline bool announce(struct cpu_state *cpu, const struct followed_thread *thread, enum entry_type type,
                                __u64 time, __u64 parent)
{
    __u16 position;
    const struct amounts amounts = {.source = parent, .start = time, .end = time, .type = type};
    struct entry *entry = append(cpu, &thread->who, &amounts, &position);
    if (!entry)
        return false;
    has_news = true;
    entry->is_closed = true;
    __builtin_memcpy(entry->name, thread->name, sizeof(thread->name));
    return true;
}
