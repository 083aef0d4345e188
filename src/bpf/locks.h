/* What the kernel's program and its loader share about lock waits. */
#pragma once

#include "bpf/shared.h"
#include "model/lockflags.h"

#define WAITER_FRAMES 30
#define OWNER_FRAMES 18
#define MAX_SLEEPING_WAITS 8192
/* Sleeping locks nest only on PREEMPT_RT. A thread and each sort of interrupt can spin for two locks. */
#define MAX_SLEEP_DEPTH 4
#define MAX_SPIN_DEPTH 8
#define OWNER_STACK_COUNT 4096
#define MAX_LOCK_FILTERS 16
#define OWNER_IS_NO_TARGET (-1)

/* Fixed before loading. */
struct lock_settings {
    __u64 types; /* a bit for each value of the flags that is wanted */
    /* With any of these two, only such locks are wanted. The names are in a map. */
    __u32 name_count;
    __u32 range_count;
    struct address_range ranges[MAX_LOCK_FILTERS];

    __u64 delayed_lock;
    __u64 delay_ns;
    __u64 knows_slab_caches;
};

struct lock_name {
    char text[NAME_SIZE]; /* padded with zeros */
};

/* What the waits of one sum have in common. */
struct lock_details {
    __u64 window; /* as in the entry before it */
    __u64 address;
    __u64 site;  /* a hash of the frames */
    __u64 owner; /* its task, or 0 */
    __s32 owner_tid;
    __u32 flags;
    struct lock_name name;
    /* Both are innermost first, and padded with zeros. */
    __u64 frames[WAITER_FRAMES];
    __u64 owner_frames[OWNER_FRAMES];
};

/* The payload of a sample in perf's ring. */
struct stacked_lock_wait {
    struct stacked_interval interval;
    struct lock_details lock;
};

enum waiter_state {
    WAITER_IS_ON_CPU,
    WAITER_IS_OFF_CPU,
    WAITER_IS_IN_INNER_WAIT,
};

struct open_lock_wait {
    struct stacked_lock_wait so_far;
    __u64 since;
    __u64 claimed_ns; /* by the CPU's interrupts and spinlocks, as of then */
    __u32 phase;      /* the flags of its latest begin */
    __u32 state;
    __u32 is_wanted;
    __u32 is_in_interrupt;
    __u64 cpu;
};

struct sleeping_wait_key {
    __u64 task;
    __u64 depth;
};

/* Where a thread was when it released a lock to a sleeper, or when the loader looked. */
struct owner_stack {
    __u64 lock;
    __u64 owner; /* 0 while the rest is being written */
    __u64 time;
    __u64 frames[OWNER_FRAMES];
};

/* The kernel skips a program that is already running on the CPU. So each has a second, which takes over then. */
struct program_pair {
    __u64 is_first_running;
    __u64 taken_by_second;
};

struct lock_cpu {
    __u64 spin_depth;
    __u64 spin_ns;
    struct program_pair begins;
    struct program_pair ends;
    __u64 failures[LOCK_FAILURE_COUNT];
    __u64 delay_count;
    struct open_lock_wait spins[MAX_SPIN_DEPTH];
} __attribute__((aligned(64)));

static inline __u64 mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * GOLDEN_RATIO;
    return hash ^ hash >> 32;
}

static inline __u32 owner_stack_index(__u64 lock, __u64 owner)
{
    return mix(mix(0, lock), owner) % OWNER_STACK_COUNT;
}

/* Books the time since the wait's latest change. An rt-mutex spins while its owner runs, and no flag says so. */
static inline void advance_lock_wait(struct open_lock_wait *wait, __u64 now, __u64 claimed_ns)
{
    struct amounts *amounts = &wait->so_far.interval.amounts;
    __u64 ns = now > wait->since ? now - wait->since : 0;
    __u64 inner_ns = claimed_ns - wait->claimed_ns;
    if (wait->state == WAITER_IS_OFF_CPU) {
        amounts->slept_ns += ns;
    } else if (wait->state == WAITER_IS_ON_CPU && wait->phase & (LOCK_SPIN | LOCK_RT)) {
        amounts->spin_ns += ns;
        amounts->net_spin_ns += wait->is_in_interrupt || inner_ns > ns ? 0 : ns - inner_ns;
    }
    wait->since += ns;
    wait->claimed_ns = claimed_ns;
    amounts->end = wait->since;
    amounts->ns = amounts->end - amounts->start;
}

_Static_assert(sizeof(struct lock_details) <= sizeof(struct entry), "it takes the place of an entry");
_Static_assert(sizeof(struct open_lock_wait) == 696, "both sides must agree on the layout");
