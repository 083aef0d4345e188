/* The open lock waits. A spinlock's belongs to its CPU, and any other to its thread. */
#pragma once

#include "bpf/locks.h"
#include "bpf/state.bpf.h"

const volatile struct lock_settings lock_settings;

/* The loader sizes these four. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct lock_cpu);
} lock_cpus SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, struct sleeping_wait_key);
    __type(value, struct open_lock_wait);
} sleeping_waits SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct owner_stack);
} owner_stacks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, struct lock_name);
    __type(value, __u32);
} lock_names SEC(".maps");

static __always_inline struct lock_cpu *this_lock_cpu(void)
{
    __u32 number = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&lock_cpus, &number);
}

static __always_inline void count_failure(struct lock_cpu *locks, enum lock_failure failure)
{
    __sync_fetch_and_add(&locks->failures[failure], 1);
}

static __always_inline __u64 claimed_ns(const struct cpu_state *cpu, const struct lock_cpu *locks)
{
    return cpu->hardirq_ns + cpu->softirq_ns + locks->spin_ns;
}

static __always_inline struct sleeping_wait_key wait_key(struct task_struct *task, __u64 depth)
{
    return (struct sleeping_wait_key){(__u64)task, depth};
}

static __always_inline struct open_lock_wait *innermost_wait(struct task_struct *task,
                                                             const struct followed_thread *thread)
{
    const struct sleeping_wait_key key = wait_key(task, thread->lock_depth);
    return key.depth ? bpf_map_lookup_elem(&sleeping_waits, &key) : NULL;
}

static __noinline void move_waiter(const struct cpu_state *cpu, struct task_struct *task,
                                   const struct followed_thread *thread, enum waiter_state state, __u64 now)
{
    struct open_lock_wait *wait = innermost_wait(task, thread);
    const struct lock_cpu *locks = this_lock_cpu();
    if (!wait || !locks)
        return;
    advance_lock_wait(wait, now, claimed_ns(cpu, locks));
    wait->state = state;
}

/* No thread leaves its CPU while it spins, so these have ended unseen. */
static __always_inline void drop_spins(void)
{
    struct lock_cpu *locks = this_lock_cpu();
    if (!locks || !locks->spin_depth || locks->begins.is_first_running)
        return;
    locks->spin_depth = 0;
    if (locks->spins[0].is_wanted)
        count_failure(locks, LOCK_FAILURE_TIME);
}

static __noinline void drop_sleeping_waits(struct task_struct *task)
{
    struct lock_cpu *locks = this_lock_cpu();
    for (__u64 depth = 1; locks && depth <= MAX_SLEEP_DEPTH; depth++) {
        const struct sleeping_wait_key key = wait_key(task, depth);
        if (!bpf_map_delete_elem(&sleeping_waits, &key))
            count_failure(locks, LOCK_FAILURE_TIME);
    }
}
