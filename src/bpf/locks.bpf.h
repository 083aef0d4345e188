/*
 * Pairs the begin and the end of each lock wait. What is costly happens at the begin, while the thread has to wait
 * anyway: at the end it holds the lock.
 */
#pragma once

#include "bpf/locknames.bpf.h"
#include "bpf/threads.bpf.h"

/* Our program, and the function that runs it */
#define OWN_FRAMES 2

static __always_inline struct followed_thread *find_target(struct task_struct *task)
{
    struct followed_thread *thread = find_thread(task);
    return thread && !(thread->who.flags & AWAITS_EXEC) ? thread : NULL;
}

static __always_inline bool can_sleep(__u32 flags)
{
    return !(flags & LOCK_SPIN) || flags & LOCK_MUTEX;
}

/* Owners */

static __always_inline struct followed_thread *set_owner(struct lock_details *lock, __u64 task)
{
    struct followed_thread *owner = task ? find_target((struct task_struct *)task) : NULL;
    lock->owner = task;
    lock->owner_tid = owner ? owner->who.tid : task ? OWNER_IS_NO_TARGET : 0;
    return owner;
}

/* The caller sets the owner once it has written the frames. */
static __always_inline struct owner_stack *begin_owner_stack(__u64 lock, __u64 owner)
{
    struct owner_stack *stack = bpf_map_lookup_elem(&owner_stacks, &(__u32){owner_stack_index(lock, owner)});
    if (!stack)
        return NULL;
    READ_ONCE(stack->owner) = 0;
    stack->lock = lock;
    stack->time = bpf_ktime_get_ns();
    return stack;
}

/* The current thread wakes a waiter. Those further back in the queue get its stack too, if they began under it. */
static __always_inline void note_release(void *context, struct open_lock_wait *wait)
{
    struct lock_details *lock = &wait->so_far.lock;
    __u64 task = bpf_get_current_task();
    if (!lock->owner)
        set_owner(lock, task);
    struct owner_stack *stack = find_target((struct task_struct *)task) ? begin_owner_stack(lock->address, task) : NULL;
    if (stack && bpf_get_stack(context, stack->frames, sizeof(stack->frames), OWN_FRAMES) > 0)
        READ_ONCE(stack->owner) = task;
}

/* Returns a hash of it. */
static __noinline __u64 take_owner_stack(struct lock_details *lock, __u64 start)
{
    struct owner_stack *stack =
        bpf_map_lookup_elem(&owner_stacks, &(__u32){owner_stack_index(lock->address, lock->owner)});
    __u64 time = stack ? READ_ONCE(stack->time) : 0;
    if (!stack || READ_ONCE(stack->owner) != lock->owner || stack->lock != lock->address || time < start)
        return 0;
    __u64 hash = 0;
    for (int i = 0; i < OWNER_FRAMES; i++)
        hash = mix(hash, lock->owner_frames[i] = READ_ONCE(stack->frames[i]));
    if (READ_ONCE(stack->owner) == lock->owner && READ_ONCE(stack->time) == time)
        return hash;
    lock->owner_frames[0] = 0;
    return 0;
}

/* The begin */

static __noinline void take_frames(void *context, struct lock_cpu *locks, struct lock_details *lock)
{
    if (bpf_get_stack(context, lock->frames, sizeof(lock->frames), OWN_FRAMES) <= 0)
        count_failure(locks, LOCK_FAILURE_STACK);
    __u64 hash = 0;
    for (int i = 0; i < WAITER_FRAMES; i++)
        hash = mix(hash, lock->frames[i]);
    lock->site = hash;
}

/* The wait has its address, its flags and its start. Returns whether it is wanted. */
static __noinline bool describe_wait(void *context, const struct cpu_state *cpu, struct lock_cpu *locks,
                                     const struct followed_thread *thread, struct open_lock_wait *wait)
{
    struct lock_details *lock = &wait->so_far.lock;
    if (!(lock_settings.types >> lock->flags % LOCK_FLAG_VALUES & 1))
        return false;
    /* The owner first, since it can leave at any moment. */
    struct followed_thread *owner = set_owner(lock, owner_of_lock(lock->address, lock->flags));
    if (owner) {
        owner->awaited_lock = lock->address;
        owner->awaited_flags = lock->flags;
    }
    name_lock(&lock->name, lock->address, bpf_get_current_task_btf());
    if (!is_wanted_lock(lock))
        return false;

    wait->so_far.interval.who = thread->who;
    wait->so_far.interval.amounts = (struct amounts){.start = wait->since, .type = ENTRY_LOCK};
    wait->phase = lock->flags;
    wait->state = WAITER_IS_ON_CPU;
    wait->is_in_interrupt = cpu->irq_depth || cpu->softirq.start || thread->activity != IS_RUNNING;
    wait->cpu = bpf_get_smp_processor_id();
    lock->owner_frames[0] = 0;
    take_frames(context, locks, lock);
    return true;
}

static __always_inline void keep_sleeping_wait(const struct cpu_state *cpu, struct lock_cpu *locks,
                                               struct followed_thread *thread, const struct open_lock_wait *wait)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct sleeping_wait_key key = wait_key(task, thread->lock_depth + 1);
    if (key.depth > MAX_SLEEP_DEPTH || bpf_map_update_elem(&sleeping_waits, &key, wait, BPF_ANY)) {
        count_failure(locks, LOCK_FAILURE_TIME);
        return;
    }
    if (thread->lock_depth)
        move_waiter(cpu, task, thread, WAITER_IS_IN_INNER_WAIT, wait->since);
    thread->lock_depth++;
}

/* A mutex begins anew each time that it changes between spinning and sleeping. */
static __always_inline bool take_next_phase(const struct cpu_state *cpu, const struct lock_cpu *locks,
                                            struct open_lock_wait *wait, __u64 address, __u32 flags, __u64 now)
{
    if (!wait || wait->so_far.lock.address != address || !(wait->phase & LOCK_MUTEX))
        return false;
    advance_lock_wait(wait, now, claimed_ns(cpu, locks));
    wait->phase = flags;
    wait->state = WAITER_IS_ON_CPU;
    return true;
}

static __always_inline bool should_be_followed(struct task_struct *task)
{
    return admits_any_thread() && !(task->flags & PF_EXITING) && is_admitted(task) &&
           id_in_namespace(task, settings.pid_namespace);
}

static __always_inline void take_begin(__u64 *arguments, struct lock_cpu *locks)
{
    const struct cpu_state *cpu = this_cpu();
    __u64 now = bpf_ktime_get_ns();
    if (!cpu || !is_recorded(cpu, now, now))
        return;
    __u64 address = as_number(arguments[0]);
    __u32 flags = arguments[1];
    struct task_struct *task = bpf_get_current_task_btf();
    struct followed_thread *thread = find_target(task);
    if (!thread && should_be_followed(task))
        count_failure(locks, LOCK_FAILURE_TASK);
    if (thread && flags & LOCK_MUTEX && take_next_phase(cpu, locks, innermost_wait(task, thread), address, flags, now))
        return;

    /* An unwanted spin takes a place too, lest its end close a sleeping wait at the same address. */
    __u64 depth = locks->spin_depth;
    if (depth >= MAX_SPIN_DEPTH) {
        count_failure(locks, LOCK_FAILURE_TIME);
        return;
    }
    READ_ONCE(locks->spin_depth) = depth + 1;
    barrier();
    struct open_lock_wait *wait = &locks->spins[depth];
    wait->is_wanted = false;
    wait->since = now;
    wait->claimed_ns = claimed_ns(cpu, locks);
    wait->so_far.lock.address = address;
    wait->so_far.lock.flags = flags;
    bool is_wanted = thread && describe_wait(arguments, cpu, locks, thread, wait);
    if (!can_sleep(flags)) {
        wait->is_wanted = is_wanted;
        return;
    }
    if (thread && is_wanted)
        keep_sleeping_wait(cpu, locks, thread, wait);
    barrier();
    READ_ONCE(locks->spin_depth) = depth;
}

/* The end */

static __noinline void add_to_lock_sum(struct cpu_state *cpu, struct lock_cpu *locks, struct stacked_lock_wait *wait)
{
    const struct stacked_interval *interval = &wait->interval;
    __u16 position = 0;
    struct entry *sum = find_sum_for(cpu, &interval->who, &interval->amounts);
    if (!sum && (sum = open_sum(cpu, &interval->who, &interval->amounts, 0, &position))) {
        struct entry *details = entry_at(cpu, position + 1);
        wait->lock.window = sum->window;
        if (details)
            bpf_probe_read_kernel(details, sizeof(wait->lock), &wait->lock);
    }
    if (sum)
        add_amounts(sum, &interval->amounts);
    else
        count_failure(locks, LOCK_FAILURE_DATA);
}

static __noinline void finish_wait(__u64 *arguments, struct cpu_state *cpu, struct lock_cpu *locks,
                                   struct open_lock_wait *wait)
{
    struct stacked_interval *interval = &wait->so_far.interval;
    struct amounts *amounts = &interval->amounts;
    struct lock_details *lock = &wait->so_far.lock;
    amounts->unhandled = (int)arguments[1] != 0;
    __u64 owner_site = lock->owner_tid > 0 ? take_owner_stack(lock, amounts->start) : 0;
    __u64 small_parts =
        (__u64)lock->owner_tid << 32 | lock->flags << 8 | wait->is_in_interrupt << 1 | amounts->unhandled;
    amounts->source = mix(mix(mix(lock->site, lock->address), owner_site), small_parts);

    interval->choice = choose(cpu, amounts, ENTRY_LOCK);
    interval->carried_ns = interval->choice == IS_DRAWN ? cpu->samplers[ENTRY_LOCK].carried_ns : 0;
    cpu->samplers[ENTRY_LOCK].carried_ns -= interval->carried_ns;
    if (interval->choice == IS_SUMMED || !send_with_stack(arguments, &interval->dump, sizeof(wait->so_far), 0))
        add_to_lock_sum(cpu, locks, &wait->so_far);
    else
        close_sum_before(cpu, interval);
}

static __always_inline bool end_spin(__u64 *arguments, struct cpu_state *cpu, struct lock_cpu *locks, __u64 address,
                                     __u64 now)
{
    __u64 depth = locks->spin_depth - 1;
    barrier_var(depth);
    if (depth >= MAX_SPIN_DEPTH || locks->spins[depth].so_far.lock.address != address)
        return false;
    struct open_lock_wait *wait = &locks->spins[depth];
    if (wait->is_wanted) {
        advance_lock_wait(wait, now, claimed_ns(cpu, locks));
        locks->spin_ns += wait->so_far.interval.amounts.net_spin_ns;
        finish_wait(arguments, cpu, locks, wait);
    }
    barrier();
    READ_ONCE(locks->spin_depth) = depth;
    return true;
}

static __always_inline void end_sleeping_wait(__u64 *arguments, struct cpu_state *cpu, struct lock_cpu *locks,
                                              __u64 address, __u64 now)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct followed_thread *thread = find_thread(task);
    struct open_lock_wait *wait = thread ? innermost_wait(task, thread) : NULL;
    if (!wait || wait->so_far.lock.address != address)
        return;
    advance_lock_wait(wait, now, claimed_ns(cpu, locks));
    wait->so_far.interval.who = thread->who;
    finish_wait(arguments, cpu, locks, wait);

    __u64 spin_ns = wait->so_far.interval.amounts.spin_ns;
    const struct sleeping_wait_key key = wait_key(task, thread->lock_depth--);
    bpf_map_delete_elem(&sleeping_waits, &key);
    struct open_lock_wait *outer = innermost_wait(task, thread);
    if (!outer)
        return;
    outer->so_far.interval.amounts.spin_ns += spin_ns;
    move_waiter(cpu, task, thread, WAITER_IS_ON_CPU, now);
}

/* From the recording's end on, the open waits stay as they are for the loader to read. */
static __always_inline void take_end(__u64 *arguments, struct lock_cpu *locks)
{
    struct cpu_state *cpu = enter();
    if (!cpu)
        return;
    __u64 now = bpf_ktime_get_ns();
    __u64 address = as_number(arguments[0]);
    if (now < end_time && !end_spin(arguments, cpu, locks, address, now))
        end_sleeping_wait(arguments, cpu, locks, address, now);
    leave(cpu);
}
