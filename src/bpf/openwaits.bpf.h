/* Takes the stack of a thread that has not come back to a CPU. Reading another task's memory may sleep. */
#pragma once

#include "bpf/threads.bpf.h"

#define PAGE_BYTES 4096

/* The loader reads each before the iterator goes on to the next. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct open_wait);
} open_waits SEC(".maps");

volatile __u64 open_waits_end;

/* Page by page, since the stack's top may be unknown. */
static __always_inline void copy_stack(struct open_wait *wait, struct task_struct *task)
{
    __u64 pointer = user_stack_pointer(task);
    __u64 wanted = smaller(wait->depth == UNKNOWN_DEPTH ? UNKNOWN_DEPTH_DUMP : wait->depth, settings.stack_size);
    for (int i = 0; i <= LARGEST_DUMP / PAGE_BYTES + 1; i++) {
        __u64 at = READ_ONCE(wait->size);
        __u64 size = smaller(PAGE_BYTES - (pointer + at) % PAGE_BYTES, wanted - at);
        barrier_var(size);
        if (at > LARGEST_DUMP || !size || size > PAGE_BYTES ||
            bpf_copy_from_user_task(wait->bytes + at, size, (const void *)(pointer + at), task, 0))
            return;
        wait->size = at + size;
    }
}

static __always_inline bool is_still_waiting(const struct followed_thread *thread, struct task_struct *task)
{
    return switch_count_of(task) == thread->switch_count && !is_on_cpu(task);
}

static __always_inline void take_open_stack(struct open_wait *wait, struct task_struct *task)
{
    long bytes = bpf_get_task_stack(task, wait->frames, sizeof(wait->frames), 0);
    wait->frame_count = bytes > 0 ? bytes / sizeof(*wait->frames) : 0;
    wait->depth = stack_depth(task);
    wait->size = 0;
    if (!wait->depth)
        return;
    bpf_probe_read_kernel(wait->registers, smaller(sizeof(wait->registers), bpf_core_type_size(struct pt_regs___x86)),
                          (const void *)bpf_task_pt_regs(task));
    copy_stack(wait, task);
}

/* A quota's time is known only once it lets its queue go on. */
static __always_inline bool may_be_throttled(const struct followed_thread *thread, __u64 run_queue_ns)
{
    const struct cfs_rq *queue = (const struct cfs_rq *)thread->queue;
    return has_cpu_quotas() && (BPF_CORE_READ(queue, throttle_count) || throttled_part(thread, run_queue_ns));
}

/* Returns false if the thread is in no wait that began before the end. */
static __always_inline bool describe_open_wait(struct followed_thread *thread, struct task_struct *task)
{
    struct open_wait *wait = bpf_map_lookup_elem(&open_waits, &(__u32){0});
    __u64 end = open_waits_end;
    if (!wait || thread->activity == IS_RUNNING || thread->since >= end)
        return false;
    wait->tid = thread->who.tid;
    wait->since = thread->since;
    bool is_for_answer = thread->socket && thread->activity == IS_ASLEEP && owes_answer(thread, task, false);
    wait->sleep_traits = thread->sleep_traits | (is_for_answer ? SLEEP_IS_BLOCKED : 0);

    __builtin_memset(&wait->culprits, 0, sizeof(wait->culprits));
    wait->culprits.mutex = thread->mutex;
    __u64 woken_at = wait_woken_at(thread, within_recording(thread->since), end);
    if (woken_at < end && !may_be_throttled(thread, end - woken_at))
        share_queues(&wait->culprits, notes_of(thread, task), thread->cpu, woken_at, end);

    wait->has_stack = is_still_waiting(thread, task);
    if (wait->has_stack)
        take_open_stack(wait, task);
    wait->has_stack &= is_still_waiting(thread, task);
    return true;
}
