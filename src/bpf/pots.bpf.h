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
    __u32 mutex;
    __s32 woken;       /* by that release */
    __u64 handover_ns; /* what had collected when that thread came back; NEVER until then */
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
    __u64 held_since;  /* as far as anyone waited */
    __u64 waited_ns;   /* by all threads, since the previous release */
    __u64 handover_ns; /* the part of that in which a woken thread was on its way */
    bool was_free;     /* when that thread came back */
};

/* In the units of `waiters`. Two releases at once can overdraw it. */
static __always_inline __s64 unpaid_in(__u64 waiters, __u64 now)
{
    __u64 count = waiters & WAITER_MASK;
    return (__s64)((count * now << WAITER_BITS) - (waiters - count));
}

static __always_inline __u64 unpaid_ns(__s64 unpaid)
{
    return unpaid > 0 ? (__u64)unpaid >> WAITER_BITS : 0;
}

/*
 * `releaser` is 0 if the wait ends otherwise, as at a timeout. Its waiting then stays in the pot while others wait.
 *
 * Until a woken thread is back, others can take and release the mutex unseen. What it finds stands for all that time:
 * a holder, who releases next, or a free mutex, which it then releases itself.
 */
static __always_inline struct release leave_pot(struct followed_thread *thread, __s32 releaser, __u64 now)
{
    struct release release = {.held_since = thread->since};
    struct pot *pot = thread->pot ? pot_at(thread->pot - 1) : NULL;
    thread->released_pot = releaser ? thread->pot : 0;
    thread->pot = 0;
    if (!pot)
        return release;
    __u64 waiters = __sync_fetch_and_sub(&pot->waiters, (now << WAITER_BITS) + 1);
    __s64 unpaid = unpaid_in(waiters, now);
    if ((waiters & WAITER_MASK) == 1 || (releaser && unpaid > 0))
        __sync_fetch_and_add(&pot->waiters, unpaid);
    if (!releaser)
        return release;
    release.waited_ns = unpaid_ns(unpaid);
    if (pot->released_at > thread->since)
        release = (struct release){pot->released_at, release.waited_ns, smaller(pot->handover_ns, release.waited_ns),
                                   pot->woken == releaser};
    pot->released_at = now;
    pot->woken = thread->who.tid;
    pot->handover_ns = NEVER;
    return release;
}

/* For a thread that is back on a CPU. Its wake-up can have come before its switch, and so gone unnoticed. */
static __noinline void end_mutex_wait(struct followed_thread *thread, __u64 now)
{
    struct pot *pot = thread->released_pot ? pot_at(thread->released_pot - 1) : NULL;
    if (pot && pot->woken == thread->who.tid)
        pot->handover_ns = unpaid_ns(unpaid_in(READ_ONCE(pot->waiters), now));
    leave_pot(thread, 0, wait_woken_at(thread, thread->since, now));
}
