/* The programs that the kernel runs, one for each tracepoint. shared.h says how their results leave the kernel. */
#include "bpf/blame.bpf.h"
#include "bpf/requests.bpf.h"
#include "bpf/ticks.bpf.h"

#define MAX_ANCESTORS 64
#define MAX_LOOPS (1 << 23)

char program_license[] SEC("license") = "GPL";

/* Softirqs */

SEC("tp_btf/softirq_raise")
int on_softirq_raise(__u64 *arguments)
{
    __u64 vector = arguments[0];
    struct cpu_state *cpu = this_cpu();
    if (!cpu || vector >= VECTOR_COUNT)
        return 0;
    count_hook(cpu);
    note_raise(cpu, vector);
    return 0;
}

SEC("tp_btf/softirq_entry")
int on_softirq_entry(__u64 *arguments)
{
    __u64 vector = arguments[0];
    struct cpu_state *cpu = this_cpu();
    if (!cpu || vector >= VECTOR_COUNT)
        return 0;
    struct open_softirq *softirq = &cpu->softirq;
    softirq->vector = vector;
    softirq->earlier_ns = 0;
    /* The end of this program and the start of the exit's make one. */
    softirq->hook_count = 1;
    begin_origin(cpu, vector);
    softirq->start = softirq->resumed_at = read_clock(cpu, &softirq->hardirq_ns);
    return 0;
}

SEC("tp_btf/softirq_exit")
int on_softirq_exit(__u64 *arguments)
{
    __u64 vector = arguments[0];
    struct cpu_state *cpu = vector < VECTOR_COUNT ? enter() : NULL;
    if (!cpu)
        return 0;
    __u64 hardirq_ns;
    __u64 now = read_clock(cpu, &hardirq_ns);
    const struct open_softirq *softirq = &cpu->softirq;
    __u64 start = softirq->start;
    cpu->softirq.start = 0;
    if (vector == NET_RX && follows_packets && !cpu->pending[NET_RX].is_raised)
        end_packet_round(cpu);
    if (start < start_time || now >= end_time || softirq->vector != vector)
        return leave(cpu);

    __u64 gross_ns = softirq_ns(softirq, now, hardirq_ns);
    __u64 ns = without_hooks(gross_ns, softirq->hook_count);
    cpu->machine[vector].count++;
    cpu->machine[vector].ns += ns;
    cpu->counters[MACHINE_RECORDER_NS] += gross_ns - ns;
    cpu->softirq_ns += gross_ns;
    __u64 own_ns = own_part(softirq, gross_ns);
    own_ns = own_ns >= gross_ns ? ns : smaller(own_ns * ns / gross_ns, ns);
    if (cpu->checked_at < start_time || has_missed_switch(cpu))
        check_current(cpu, now);
    if (!cpu->is_target)
        return leave(cpu);

    const struct amounts amounts = {vector, start, now, ns, .own_ns = own_ns, .type = ENTRY_SOFTIRQ};
    take_interrupt(arguments, cpu, &amounts, ENTRY_SOFTIRQ, 0);
    return leave(cpu);
}

SEC("tp_btf/napi_poll")
int on_poll(__u64 *arguments)
{
    struct cpu_state *cpu = this_cpu();
    struct napi_struct *napi = (struct napi_struct *)arguments[0];
    int polled = (int)arguments[1];
    if (!cpu || polled < 0)
        return 0;
    __u32 packets = delivered_packets(cpu, polled);
    if (!cpu->softirq.start) {
        end_poll(cpu, napi, packets);
        return 0;
    }
    count_hook(cpu);
    judge_poll(cpu, napi, polled);
    if (cpu->softirq.start >= start_time && end_time == NEVER)
        count_packets(cpu, packets);
    return 0;
}

/* The loader attaches these two when origin.bpf.h asks for them. */
SEC("raw_tp")
int on_send(__u64 *arguments)
{
    struct cpu_state *cpu = this_cpu();
    if (!cpu)
        return 0;
    count_hook(cpu);
    if (cpu->is_target)
        mark_packet(cpu, arguments[0]);
    return 0;
}

SEC("raw_tp")
int on_receive(__u64 *arguments)
{
    struct cpu_state *cpu = this_cpu();
    if (!cpu)
        return 0;
    count_hook(cpu);
    if (follows_packets && cpu->is_target && cpu->softirq.start && cpu->softirq.vector == NET_RX)
        judge_packet(cpu, arguments[0]);
    return 0;
}

/* Only PREEMPT_RT switches away from a softirq. */
static __always_inline void switch_softirq(struct cpu_state *cpu, __u64 previous, __u64 next, __u64 now)
{
    struct open_softirq *softirq = &cpu->softirq;
    if (softirq->start) {
        softirq->earlier_ns = softirq_ns(softirq, now, cpu->hardirq_ns);
        has_preempted_softirqs = true;
        if (bpf_map_update_elem(&preempted, &previous, softirq, BPF_ANY))
            __sync_fetch_and_add(&cpu->lost_entries, 1);
        softirq->start = 0;
    }
    const struct open_softirq *resumed = has_preempted_softirqs ? bpf_map_lookup_elem(&preempted, &next) : NULL;
    if (!resumed)
        return;
    *softirq = *resumed;
    softirq->resumed_at = now;
    softirq->hardirq_ns = cpu->hardirq_ns;
    bpf_map_delete_elem(&preempted, &next);
}

/* Hardirqs. On arm64, an IPI nests in a handler. */

static __always_inline int enter_hardirq(__u64 source, __u64 name)
{
    struct cpu_state *cpu = this_cpu();
    if (!cpu)
        return 0;
    /* An exit is missed only while the programs are being attached. */
    __u64 depth = cpu->irq_depth;
    if (depth >= MAX_IRQ_DEPTH || start_time == NEVER)
        depth = 0;
    cpu->irq_depth = depth + 1;
    learn_hardirq_bits(cpu);
    cpu->irqs[depth].hook_count = 1;
    cpu->irqs[depth].source = source;
    cpu->irqs[depth].name = name;
    cpu->irqs[depth].hardirq_ns = cpu->hardirq_ns;
    cpu->irqs[depth].start = bpf_ktime_get_ns();
    return 0;
}

static __always_inline int exit_hardirq(void *context, bool is_unhandled)
{
    struct cpu_state *cpu = enter();
    if (!cpu)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    __u64 depth = (__u64)cpu->irq_depth - 1;
    barrier_var(depth);
    if (depth >= MAX_IRQ_DEPTH)
        return leave(cpu);
    cpu->irq_depth = depth;
    __u64 start = cpu->irqs[depth].start;
    __u64 ns = net_ns(start, now, cpu->hardirq_ns - cpu->irqs[depth].hardirq_ns);
    cpu->hardirq_ns += ns;
    ns = without_hooks(ns, cpu->irqs[depth].hook_count);
    /* The rest of its two programs lies in whatever it has interrupted. */
    count_hook(cpu);
    if (start < start_time || now >= end_time)
        return leave(cpu);

    /* This also brings a thread that never switches into the file, unless another program is half way through. */
    if (cpu->depth == 1 && (now - cpu->checked_at >= HISTOGRAM_LIMIT_NS / 2 || has_missed_switch(cpu)))
        check_current(cpu, now);
    if (cpu->is_target) {
        const struct amounts amounts = {
            cpu->irqs[depth].source,  start, now, ns, .unhandled_ns = is_unhandled ? ns : 0, .type = ENTRY_HARDIRQ,
            .unhandled = is_unhandled};
        take_interrupt(context, cpu, &amounts, ENTRY_HARDIRQ, cpu->irqs[depth].name);
    }
    return leave(cpu);
}

SEC("tp_btf/irq_handler_entry")
int on_handler_entry(__u64 *arguments)
{
    struct irqaction *action = (struct irqaction *)arguments[1];
    return enter_hardirq(as_number((__u64)action), (__u64)BPF_CORE_READ(action, name));
}

SEC("tp_btf/irq_handler_exit")
int on_handler_exit(__u64 *arguments)
{
    return exit_hardirq(arguments, !(int)arguments[2]);
}

/* The loader attaches these to the tracepoints that the kernel has. */
#define FAMILY_PROGRAM(name)                                                                                           \
    SEC("raw_tp") int on_##name(void)                                                                                  \
    {                                                                                                                  \
        return enter_hardirq(FAMILY_##name, 0);                                                                        \
    }
IRQ_FAMILIES(FAMILY_PROGRAM)

SEC("raw_tp")
int on_family_exit(void *context)
{
    return exit_hardirq(context, false);
}

/* The scheduler */

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    struct cpu_state *cpu = enter();
    if (!cpu)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    if (now >= end_time)
        return leave(cpu);
    struct task_struct *previous = (struct task_struct *)arguments[1];
    struct task_struct *next = (struct task_struct *)arguments[2];
    switch_softirq(cpu, (__u64)previous, (__u64)next, now);
    switch_out(cpu, previous, (bool)arguments[0], now);
    switch_in(cpu, next, !previous->pid, now);
    return leave(cpu);
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(__u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    struct cpu_state *cpu = this_cpu();
    if (cpu)
        count_hook(cpu);
    struct followed_thread *thread = find_thread(task);
    if (thread && thread->activity >= IS_IN_IO_WAIT && !thread->woken_at) {
        thread->woken_at = thread->waking_at > thread->since ? thread->waking_at : bpf_ktime_get_ns();
        thread->run_delay = counts_run_delay() ? task->sched_info.run_delay : 0;
        join_queue(thread, task);
    }
    return 0;
}

/* At a switch, the next thread's stack is not yet in reach. One of these two runs once it is. */
static __always_inline int send_pending_wait(void *context)
{
    struct cpu_state *cpu = this_cpu();
    if (!cpu || (!cpu->has_pending_wait && !has_missed_switch(cpu)))
        return 0;
    READ_ONCE(cpu->depth)++;
    __u64 now = bpf_ktime_get_ns();
    if (has_missed_switch(cpu) && now < end_time) {
        sum_pending_wait(cpu);
        switch_in(cpu, bpf_get_current_task_btf(), was_last_idle(cpu), now);
    }
    struct stacked_wait *wait = &cpu->pending_wait;
    if (!__sync_lock_test_and_set(&cpu->has_pending_wait, 0))
        return leave(cpu);
    if (send_with_stack(context, &wait->interval.dump, sizeof(*wait), 0))
        close_sum_before(cpu, &wait->interval);
    else
        log_wait(cpu, wait);
    return leave(cpu);
}

/* Since Linux 6.16 */
SEC("tp_btf/sched_exit_tp")
int on_return(void *context)
{
    return send_pending_wait(context);
}

SEC("kprobe")
int on_finish_switch(void *context)
{
    return send_pending_wait(context);
}

/* Locks. The loader attaches these in their order here. */

#define LOCK_PROGRAMS(name, tracepoint, pair, take)                                                                    \
    SEC("tp_btf/" tracepoint) int name(__u64 *arguments)                                                               \
    {                                                                                                                  \
        struct lock_cpu *locks = this_lock_cpu();                                                                      \
        if (!locks)                                                                                                    \
            return 0;                                                                                                  \
        READ_ONCE(locks->pair.is_first_running) = true;                                                                \
        take(arguments, locks);                                                                                        \
        READ_ONCE(locks->pair.is_first_running) = false;                                                               \
        return 0;                                                                                                      \
    }                                                                                                                  \
    SEC("tp_btf/" tracepoint) int name##_nested(__u64 *arguments)                                                      \
    {                                                                                                                  \
        struct lock_cpu *locks = this_lock_cpu();                                                                      \
        if (!locks || !READ_ONCE(locks->pair.is_first_running))                                                        \
            return 0;                                                                                                  \
        locks->pair.taken_by_second++;                                                                                 \
        take(arguments, locks);                                                                                        \
        return 0;                                                                                                      \
    }
LOCK_PROGRAMS(on_lock_begin, "contention_begin", begins, take_begin)
LOCK_PROGRAMS(on_lock_end, "contention_end", ends, take_end)

static long is_time_over(__u64 round, __u64 *until)
{
    (void)round;
    return bpf_ktime_get_ns() >= *until;
}

/* The thread holds the lock by now, so the others have to wait. */
SEC("tp_btf/contention_end")
int delay_lock(__u64 *arguments)
{
    __u64 now = bpf_ktime_get_ns();
    struct cpu_state *cpu = this_cpu();
    struct lock_cpu *locks = this_lock_cpu();
    if (!cpu || !locks || as_number(arguments[0]) != lock_settings.delayed_lock || (int)arguments[1] ||
        !is_recorded(cpu, now, now) || !find_target(bpf_get_current_task_btf()))
        return 0;
    locks->delay_count++;
    __u64 until = now + lock_settings.delay_ns;
    bpf_loop(MAX_LOOPS, is_time_over, &until, 0);
    return 0;
}

/* For the waits that are still open. A running thread's stack is out of reach. */
SEC("iter/task")
int look_at_owner(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    const struct followed_thread *thread = task ? find_target(task) : NULL;
    if (!thread || !thread->awaited_lock || is_on_cpu(task) ||
        owner_of_lock(thread->awaited_lock, thread->awaited_flags) != (__u64)task)
        return 0;
    struct owner_stack *stack = begin_owner_stack(thread->awaited_lock, as_number((__u64)task));
    if (stack && bpf_get_task_stack(task, stack->frames, sizeof(stack->frames), 0) > 0)
        READ_ONCE(stack->owner) = (__u64)task;
    return 0;
}

/*
 * Threads. A preemptible kernel skips a program while another task is preempted inside it on the same CPU. A fork's
 * cannot be preempted. The scheduler's programs make up for a skipped exec or exit.
 */

SEC("tp_btf/sched_wakeup_new")
int on_fork(__u64 *arguments)
{
    struct task_struct *child = (struct task_struct *)arguments[0];
    struct cpu_state *cpu = enter();
    if (!cpu)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    /* Whatever had this address before must not pass on its place among the targets. */
    forget_thread(child);
    const struct followed_thread *parent = find_thread(bpf_get_current_task_btf());
    if (!parent || now >= end_time || (admits_any_thread() && !is_admitted(child)))
        return leave(cpu);
    struct followed_thread *thread = add_thread(cpu, child, now, IS_RUNNABLE, 0);
    if (thread && parent->who.flags & IS_ANNOUNCED && is_recorded(cpu, now, now) &&
        announce(cpu, thread, ENTRY_FORKED, now, (__u64)parent->who.pid << 32 | (__u32)parent->who.tid))
        thread->who.flags |= IS_ANNOUNCED;
    return leave(cpu);
}

/* An exec renames its thread, which by then has taken over the leader's id. */
SEC("tp_btf/task_rename")
int on_rename(__u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    struct cpu_state *cpu = enter();
    if (!cpu)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    if (now >= end_time)
        return leave(cpu);
    struct task_label *label = &current_stay(&cpu->history)->task;
    if (cpu->task == (__u64)task && label->tid > 0)
        bpf_probe_read_kernel_str(label->name, sizeof(label->name), (const void *)arguments[1]);
    bool is_exec = task == bpf_get_current_task_btf() && is_in_exec(task);
    struct followed_thread *thread = is_exec ? check_current(cpu, now) : find_thread(task);
    if (!thread)
        return leave(cpu);
    if (is_exec) {
        take_exec(cpu, thread, task, now);
        set_current(cpu, task, thread);
    }
    if (lacks_ring(cpu) && thread->who.flags & IS_ANNOUNCED) {
        bpf_probe_read_kernel_str(thread->name, sizeof(thread->name), (const void *)arguments[1]);
        announce(cpu, thread, ENTRY_RENAMED, now, is_exec);
    }
    return leave(cpu);
}

SEC("tp_btf/sched_process_exit")
int on_exit_of_thread(void)
{
    struct cpu_state *cpu = enter();
    if (!cpu)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    struct followed_thread *thread = now < end_time ? check_current(cpu, now) : NULL;
    if (thread) {
        end_thread(cpu, thread, now);
        set_current(cpu, bpf_get_current_task_btf(), thread);
    }
    return leave(cpu);
}

static __always_inline bool is_seed(__s32 id)
{
    return bpf_map_lookup_elem(&seeds, &id);
}

/* Global, so that the verifier checks it once, not for each ancestor. */
__noinline int process_id(__u64 task)
{
    return id_in_namespace(BPF_CORE_READ((struct task_struct *)task, group_leader), settings.pid_namespace);
}

static __always_inline bool descends_from_seed(struct task_struct *task)
{
    __u64 ancestor = (__u64)BPF_CORE_READ(task, group_leader);
    for (int i = 0; i < MAX_ANCESTORS; i++) {
        __s32 pid = process_id(ancestor);
        if (!pid || pid == settings.recorder)
            return false;
        if (is_seed(pid))
            return true;
        ancestor = (__u64)BPF_CORE_READ((struct task_struct *)ancestor, real_parent);
    }
    return false;
}

/* Runs once for each task, before the start. */
SEC("iter/task")
int add_existing(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct cpu_state *cpu = this_cpu();
    if (!task || !cpu)
        return 0;
    bool is_wanted = admits_any_thread()                 ? is_admitted(task)
                     : settings.scope == SCOPE_PROCESSES ? descends_from_seed(task)
                                                         : is_seed(id_in_namespace(task, settings.pid_namespace));
    __u32 activity = is_on_cpu(task) ? IS_RUNNING : task->__state ? IS_ASLEEP : IS_RUNNABLE;
    __u32 flags = settings.scope == SCOPE_COMMAND ? AWAITS_EXEC : 0;
    struct followed_thread *thread = is_wanted ? add_thread(cpu, task, bpf_ktime_get_ns(), activity, flags) : NULL;
    if (!thread)
        return 0;
    if (activity == IS_ASLEEP && thread->activity == IS_ASLEEP && !thread->pot) {
        __u32 reason = begin_sleep(thread, task, NEVER, thread->since);
        __sync_val_compare_and_swap(&thread->activity, IS_ASLEEP, reason);
    }
    thread->parent_pid = process_id((__u64)BPF_CORE_READ(task, real_parent));
    /* On an isolated CPU, it may never be switched or interrupted. */
    struct cpu_state *own_cpu = activity == IS_RUNNING ? bpf_map_lookup_elem(&cpus, &thread->cpu) : NULL;
    if (own_cpu)
        own_cpu->has_run_target = true;
    /* It may have passed all the hooks of its exit meanwhile. */
    if (READ_ONCE(task->flags) & PF_EXITING)
        forget_thread(task);
    return 0;
}

/* The machine */

/* Going offline ends a CPU's perf events for good. */
SEC("raw_tp")
int on_hotplug(__u64 *arguments)
{
    struct cpu_state *cpu = bpf_map_lookup_elem(&cpus, &(__u32){arguments[0]});
    if (cpu)
        __sync_fetch_and_add(&cpu->hotplug_steps, 1);
    has_news = true;
    return 0;
}

/* Between the clocks of these two lies what a hook adds to an interval. The loader runs them by sending signals. */
__u64 probe_start;
__u64 probe_ns;

SEC("tp_btf/signal_generate")
int on_probe_entry(void)
{
    probe_start = bpf_ktime_get_ns();
    return 0;
}

SEC("tp_btf/signal_generate")
int on_probe_exit(void)
{
    if (this_cpu())
        probe_ns = bpf_ktime_get_ns() - probe_start;
    return 0;
}

/* The clock's own event writes nothing, since its dumps would all have one size. This can run in an NMI, and so changes
 * only its own counters. */
/* Returning 1 rings the bell: see bell.h. */
SEC("perf_event")
int on_clock(void *context)
{
    struct cpu_state *cpu = this_cpu();
    if (!cpu)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    count_net_rx_tick(context, cpu, now);
    if (cpu->is_target && cpu->task == bpf_get_current_task() && is_recorded(cpu, now, now))
        send_tick(context, cpu, now);
    if (!is_loader_dozing || (!has_news && cpu->log.head - cpu->log.tail <= MAX_CALM_ITEMS))
        return 0;
    is_loader_dozing = false;
    return 1;
}
