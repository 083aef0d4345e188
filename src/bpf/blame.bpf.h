/* The programs that only tell why a thread waits, and for whom. No total needs them. */
#pragma once

#include "bpf/locks.bpf.h"
#include "bpf/openwaits.bpf.h"
#include "bpf/wakers.bpf.h"

/* Unlike sched_wakeup, this always runs in the waker. */
SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    struct cpu_state *cpu = this_cpu();
    if (!cpu)
        return 0;
    count_hook(cpu);
    struct followed_thread *thread = find_thread(task);
    if (!thread)
        return 0;
    if (thread->activity >= IS_IN_IO_WAIT)
        thread->waking_at = bpf_ktime_get_ns();
    struct open_lock_wait *wait = settings.has_locks ? innermost_wait(task, thread) : NULL;
    if (!wait)
        take_waking(arguments, cpu, thread, task);
    else if (!cpu->irq_depth && end_time == NEVER)
        note_release(arguments, wait);
    return 0;
}

SEC("tp_btf/sched_migrate_task")
int on_migration(__u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    struct followed_thread *thread = find_thread(task);
    if (!thread || thread->activity == IS_RUNNING)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    if (now >= end_time)
        return 0;
    if (thread->activity == IS_RUNNABLE || thread->woken_at)
        note_move(thread, task, now);
    thread->cpu = arguments[1];
    return 0;
}

/* The loader attaches these two to the tracepoints that the kernel has. */

SEC("raw_tp")
int on_reclaim_begin(void)
{
    struct followed_thread *thread = calling_target();
    if (!thread)
        return 0;
    thread->reclaim_start = bpf_ktime_get_ns();
    barrier();
    thread->is_reclaiming = true;
    return 0;
}

SEC("raw_tp")
int on_reclaim_end(void)
{
    struct followed_thread *thread = find_thread(bpf_get_current_task_btf());
    if (!thread)
        return 0;
    thread->reclaimed_ns = reclaim_in_run(thread, bpf_ktime_get_ns());
    thread->is_reclaiming = false;
    return 0;
}

SEC("iter.s/task")
int look_at_wait(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct followed_thread *thread = task ? find_thread(task) : NULL;
    if (thread && describe_open_wait(thread, task))
        bpf_seq_write(context->meta->seq, &(char){0}, 1);
    return 0;
}
