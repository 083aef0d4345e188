/* Who ends a sleep. An interrupt wakes on top of any task, which has nothing to do with it. */
#pragma once

#include "bpf/threads.bpf.h"

static __always_inline enum waker_type waker_type_here(struct cpu_state *cpu)
{
    __u64 depth = (__u64)cpu->irq_depth - 1;
    barrier_var(depth);
    if (depth < MAX_IRQ_DEPTH)
        return cpu->irqs[depth].name ? WAKER_HANDLER : WAKER_FAMILY;
    if (preempt_count(cpu) & hardirq_bits)
        return WAKER_UNTRACED;
    if (cpu->softirq.start)
        return WAKER_SOFTIRQ;
    return has_missed_switch(cpu) || current_stay(&cpu->history)->task.tid == NO_TASK ? WAKER_UNKNOWN : WAKER_TASK;
}

static __always_inline void note_waker(struct cpu_state *cpu, struct wait_notes *notes, enum waker_type type)
{
    __u64 depth = (cpu->irq_depth - 1) % MAX_IRQ_DEPTH;
    notes->waker_type = type;
    if (type == WAKER_TASK)
        notes->waker.task = current_stay(&cpu->history)->task;
    else if (type == WAKER_HANDLER)
        bpf_probe_read_kernel_str(notes->waker.handler, sizeof(notes->waker), (const void *)cpu->irqs[depth].name);
    else
        notes->waker.number = type == WAKER_SOFTIRQ ? cpu->softirq.vector : cpu->irqs[depth].source;
}

/*
 * With the waker's stack. A release that is not slow is drawn by the waiting that it ends, and then stands for at
 * least one period of that, which makes the estimate unbiased.
 */
static __noinline void send_wakeup(void *context, struct cpu_state *cpu, const struct followed_thread *thread,
                                   const struct release *release, __u64 now)
{
    struct sampler *sampler = sampler_at(cpu, SAMPLER_WAKEUP, now);
    __u64 ns = release->waited_ns;
    __u64 weight_ns = ns;
    bool is_slow = now - release->held_since >= sampler->slow_ns;
    if (is_slow) {
        count_slow(sampler, SAMPLER_WAKEUP);
    } else {
        sampler->count += ns != 0;
        sampler->total_ns += ns;
        weight_ns = larger(ns, sampler->period_ns);
        if (!ns || !wins_lots(ns, weight_ns))
            return;
        count_draw(sampler, SAMPLER_WAKEUP);
    }
    struct stacked_interval wakeup = {
        .who = cpu->current,
        .amounts = {(__u64)thread->mutex << 32 | (__u32)thread->who.tid, release->held_since, now, ns,
                    .run_queue_ns = release->handover_ns, .type = ENTRY_WAKEUP, .was_free = release->was_free},
        .carried_ns = weight_ns - ns,
        .choice = is_slow ? IS_SLOW : IS_DRAWN,
    };
    send_with_stack(context, &wakeup.dump, sizeof(wakeup), 0);
}

static __always_inline bool is_in_futex_call(void)
{
    const struct system_call call = system_call_of(bpf_get_current_task_btf());
    return sort_of_call(&call) == CALL_FUTEX;
}

/* Only the stack of a futex's sleep can tell whether it is idle. */
static __always_inline bool may_be_blocked(const struct followed_thread *thread)
{
    return thread->sleep_traits & SLEEP_IS_BLOCKED || (thread->sleep_traits & SLEEP_CALL_BITS) == CALL_FUTEX;
}

static __always_inline void take_waking(void *context, struct cpu_state *cpu, struct followed_thread *thread,
                                        struct task_struct *task)
{
    if (thread->activity < IS_IN_IO_WAIT || (!thread->socket && !may_be_blocked(thread)))
        return;
    enum waker_type type = waker_type_here(cpu);
    if (thread->socket && owes_answer(thread, task, type == WAKER_TASK))
        thread->sleep_traits |= SLEEP_IS_BLOCKED;
    else
        thread->socket = 0;
    if (!may_be_blocked(thread))
        return;

    __u64 now = thread->waking_at;
    if (now >= end_time || now < thread->since)
        return;
    /* A signal wakes a mutex's waiter too. */
    bool is_released = thread->pot && type == WAKER_TASK && is_in_futex_call();
    const struct release release = leave_pot(thread, is_released ? current_stay(&cpu->history)->task.tid : 0, now);
    bool is_slow = now - thread->since >= settings.slow_ns;
    struct wait_notes *notes = is_slow ? obtain_notes(thread, task) : NULL;
    if (notes)
        note_waker(cpu, notes, type);
    bool has_stack = type == WAKER_TASK && cpu->is_target && !(cpu->current.flags & HAS_ENDED);
    if (has_stack && (thread->mutex ? is_released : is_slow) && is_recorded(cpu, now, now) && release.held_since <= now)
        send_wakeup(context, cpu, thread, &release, now);
}
