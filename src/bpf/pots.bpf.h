/*
 * The waiting for each futex that may be a mutex collects in a pot, which goes to whoever releases it next. Blaming
 * only a thread's last waker would give a short holder as much as a long one.
 */
#pragma once

#include "bpf/state.bpf.h"

#define POT_COUNT 4096
#define WAITER_BITS 16
#define WAITER_MASK ((1ULL << WAITER_BITS) - 1)

/*
 * Several CPUs change a pot, and no lock is allowed here. So one word has both the number of waiters and, above it, the
 * sum of the times since when they are unpaid. That sum wraps, which does no harm to differences.
 */
struct pot {
    __u64 waiters;
    __u64 released_at;
    __u64 mutex;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, POT_COUNT);
    __type(key, __u32);
    __type(value, struct pot);
} pots SEC(".maps");

static __always_inline struct pot *pot_at(__u32 index)
{
    return bpf_map_lookup_elem(&pots, &index);
}

/* A mutex has two places. If others have taken both, this wait has only a waker. */
static __always_inline void join_pot(struct followed_thread *thread, __u32 mutex, __u64 now)
{
    __u32 index = mutex / 2 % POT_COUNT;
    struct pot *pot = pot_at(index);
    struct pot *other = pot_at(index ^ 1);
    if (!pot || !other)
        return;
    if (pot->mutex != mutex && (other->mutex == mutex || pot->waiters & WAITER_MASK)) {
        pot = other;
        index ^= 1;
    }
    if (pot->mutex != mutex && pot->waiters & WAITER_MASK)
        return;
    pot->mutex = thread->mutex = mutex;
    __sync_fetch_and_add(&pot->waiters, (now << WAITER_BITS) + 1);
    thread->pot = index + 1;
}

struct release {
    __u64 held_since; /* as far as anyone waited */
    __u64 waited_ns;  /* by all threads, since the previous release */
};

/* Without a release, as at a timeout, its waiting stays in the pot for as long as others wait. */
static __always_inline struct release leave_pot(struct followed_thread *thread, bool is_released, __u64 now)
{
    struct release release = {thread->since, 0};
    struct pot *pot = thread->pot ? pot_at(thread->pot - 1) : NULL;
    thread->pot = 0;
    if (!pot)
        return release;
    __u64 waiters = __sync_fetch_and_sub(&pot->waiters, (now << WAITER_BITS) + 1);
    __u64 count = waiters & WAITER_MASK;
    __s64 unpaid = (__s64)((count * now << WAITER_BITS) - (waiters - count));
    if (count == 1 || (is_released && unpaid > 0))
        __sync_fetch_and_add(&pot->waiters, unpaid);
    if (!is_released)
        return release;
    release = (struct release){larger(pot->released_at, thread->since), unpaid > 0 ? (__u64)unpaid >> WAITER_BITS : 0};
    pot->released_at = now;
    return release;
}
