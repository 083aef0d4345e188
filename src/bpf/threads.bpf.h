/* Which threads are targets, and their time on and off the CPU. The stretches of a thread meet without a gap. */
#pragma once

#include "bpf/holders.bpf.h"
#include "bpf/lockstate.bpf.h"
#include "bpf/origin.bpf.h"
#include "bpf/sampler.bpf.h"
#include "bpf/sleeps.bpf.h"
#include "bpf/turns.bpf.h"
#include "model/wakeuplimit.h"

#define SECOND_BITS 30
/* No quota stops a queue for less, and most waits are spared a look at it. */
#define SHORTEST_THROTTLE_NS 20000

static __always_inline bool admits_any_thread(void)
{
    return settings.scope == SCOPE_CGROUP || settings.scope == SCOPE_MACHINE;
}

static __always_inline struct followed_thread *find_thread(struct task_struct *task)
{
    return bpf_map_lookup_elem(&threads, &(__u64){(__u64)task});
}

/* The target whose own call is running, or NULL */
static __always_inline struct followed_thread *calling_target(void)
{
    const struct cpu_state *cpu = this_cpu();
    struct task_struct *task = bpf_get_current_task_btf();
    return cpu && cpu->is_target && !cpu->softirq.start && task->mm ? find_thread(task) : NULL;
}

/* Returns false if it was so already. */
static __always_inline bool mark_as_ended(struct followed_thread *thread)
{
    if (__sync_fetch_and_or(&thread->who.flags, HAS_ENDED | IS_ANNOUNCED) & HAS_ENDED)
        return false;
    __sync_fetch_and_add(&living_count, -1);
    return true;
}

static __always_inline void forget_thread(struct task_struct *task)
{
    struct followed_thread *thread = find_thread(task);
    if (!thread)
        return;
    if (settings.has_locks && thread->lock_depth)
        drop_sleeping_waits(task);
    drop_notes(thread, task);
    mark_as_ended(thread);
    bpf_map_delete_elem(&threads, &(__u64){(__u64)task});
}

static __always_inline void identify(struct identity *who, struct task_struct *task)
{
    who->tid = id_in_namespace(task, settings.pid_namespace);
    who->pid = id_in_namespace(BPF_CORE_READ(task, group_leader), settings.pid_namespace);
}

static __always_inline struct disk_use disk_use_of(struct task_struct *task)
{
    if (!bpf_core_field_exists(struct task_io_accounting, read_bytes))
        return (struct disk_use){0};
    return (struct disk_use){task->ioac.read_bytes, task->ioac.write_bytes, task->nr_dirtied};
}

/* NULL also for a task outside the loader's PID namespace, which has no id there. */
static __noinline struct followed_thread *add_thread(struct cpu_state *cpu, struct task_struct *task, __u64 now,
                                                     __u32 activity, __u32 flags)
{
    struct followed_thread *thread = &cpu->new_threads[(__u32)cpu->depth % MAX_IRQ_DEPTH];
    __builtin_memset(thread, 0, sizeof(*thread));
    thread->who = (struct identity){now, cgroup_of(task), .flags = flags};
    thread->since = now;
    thread->activity = activity;
    identify(&thread->who, task);
    thread->cpu = cpu_of(task);
    thread->exec_count = task->self_exec_id;
    thread->disk = disk_use_of(task);
    thread->switch_count = switch_count_of(task);
    if (!task->pid)
        thread->who.flags = HAS_ENDED | IS_ANNOUNCED;
    else if (!thread->who.tid || task->flags & PF_EXITING)
        return NULL;
    BPF_CORE_READ_STR_INTO(&thread->name, task, comm);
    if (!bpf_map_update_elem(&threads, &(__u64){(__u64)task}, thread, BPF_NOEXIST) && task->pid)
        __sync_fetch_and_add(&living_count, 1);
    struct followed_thread *added = find_thread(task);
    if (!added)
        __sync_fetch_and_add(&cpu->lost_threads, 1);
    return added;
}

static __always_inline bool is_admitted(struct task_struct *task)
{
    return settings.scope == SCOPE_MACHINE || (settings.scope == SCOPE_CGROUP && is_below_cgroup(task, target_cgroup));
}

static __always_inline __u64 within_recording(__u64 time)
{
    __u64 start = start_time;
    return time > start ? time : start;
}

static __always_inline bool has_wall_time(const struct cpu_state *cpu, const struct followed_thread *thread, __u64 now)
{
    return !(thread->who.flags & (HAS_ENDED | AWAITS_EXEC)) && is_recorded(cpu, now, now) &&
           now > within_recording(thread->since);
}

/* Reclaim and compaction are booked run by run, since the time between is a wait. */
static __always_inline __u64 reclaim_in_run(const struct followed_thread *thread, __u64 now)
{
    __u64 start = within_recording(larger(thread->reclaim_start, thread->since));
    return thread->reclaimed_ns + (thread->is_reclaiming && now > start ? now - start : 0);
}

static __always_inline void end_run(struct cpu_state *cpu, struct followed_thread *thread, __u64 now)
{
    if (thread->activity == IS_RUNNING && has_wall_time(cpu, thread, now)) {
        __u64 start = within_recording(thread->since);
        const struct amounts run = {thread->sleep_traits,
                                    start,
                                    now,
                                    .running_ns = now - start,
                                    .type = ENTRY_TIMES,
                                    .reclaim_ns = smaller(reclaim_in_run(thread, now), now - start)};
        add_to_sum(cpu, &thread->who, &run, 0);
    }
    thread->since = now;
    thread->reclaimed_ns = 0;
}

static __always_inline __u32 net_rx_mark_of(const struct cpu_state *cpu)
{
    return cpu->machine[NET_RX].ns >> REQUEST_UNIT_BITS;
}

/* Whichever task it ran on, a flood's time is not that task's fault. */
static __always_inline __u16 net_rx_share(const struct cpu_state *cpu, const struct followed_thread *thread,
                                          const struct wait_notes *notes, const struct amounts *wait)
{
    if (wait->run_queue_ns < HISTOGRAM_LIMIT_NS || !thread->net_rx_mark || (notes && notes->move_count))
        return 0;
    __u64 ns = (__u64)(__u32)(net_rx_mark_of(cpu) - (thread->net_rx_mark - 1)) << REQUEST_UNIT_BITS;
    return smaller(ns, wait->run_queue_ns) * FULL_SHARE / wait->run_queue_ns;
}

static __always_inline void join_queue(struct followed_thread *thread, struct task_struct *task)
{
    const struct cpu_state *cpu = bpf_map_lookup_elem(&cpus, &(__u32){cpu_of(task)});
    thread->net_rx_mark = cpu ? net_rx_mark_of(cpu) + 1 : 0;
    if (!has_cpu_quotas())
        return;
    struct cfs_rq *queue = task->se.cfs_rq;
    thread->queue = (__u64)queue;
    thread->queue_throttled_ns = THROTTLED_NS(queue, DIRECT_READ);
}

/* The thread may have moved to another queue since. */
static __always_inline __u64 throttled_part(const struct followed_thread *thread, __u64 run_queue_ns)
{
    const struct cfs_rq *queue = (const struct cfs_rq *)thread->queue;
    if (!has_cpu_quotas() || run_queue_ns < SHORTEST_THROTTLE_NS || !queue)
        return 0;
    __s64 ns = (__s64)(THROTTLED_NS(queue, BPF_CORE_READ) - thread->queue_throttled_ns);
    return ns < 0 ? 0 : (__u64)ns < run_queue_ns ? (__u64)ns : run_queue_ns;
}

/*
 * For the kernel, a thread that a wake-up puts on a CPU at once has not waited. The microseconds that the interrupt
 * and the switch take would add up to a good part of a busy server's figure, which then differed from schedstat.
 * But the kernel does not count either if a softirq or the hypervisor puts that switch off for long.
 */
static __always_inline void skip_wakeup_cost(struct followed_thread *thread, struct task_struct *task, __u64 now)
{
    if (!counts_run_delay() || !thread->woken_at)
        return;
    __u64 queued_ns = run_delay_of(task) - thread->run_delay;
    __u64 skipped_ns = now - thread->woken_at - queued_ns;
    if (thread->woken_at < now && skipped_ns < LONGEST_WAKEUP_NS)
        thread->woken_at = now - queued_ns;
}

/*
 * A quota stops a queue at the start of a wait, so the rest was behind other tasks. Of several mutexes, a sum names one
 * by lot. Global, so that the verifier checks it once.
 */
__noinline int blame_wait(struct culprits *culprits, const struct amounts *wait, const struct wait_notes *notes,
                          __u32 mutex, __u64 sum_ns)
{
    if (!culprits || !wait)
        return 0;
    if (wait->run_queue_ns > wait->throttled_ns + wait->wakeup_ns)
        share_queues(culprits, notes, bpf_get_smp_processor_id(), wait->end - wait->run_queue_ns + wait->throttled_ns,
                     wait->end - wait->wakeup_ns);
    if (mutex != culprits->mutex && wait->ns > wait->run_queue_ns && (!culprits->mutex || wins_lots(wait->ns, sum_ns)))
        culprits->mutex = mutex;
    if (notes) {
        culprits->waker = notes->waker;
        culprits->waker_type = notes->waker_type;
    }
    return 0;
}

static __always_inline struct amounts amounts_of_wait(const struct followed_thread *thread,
                                                      const struct wait_notes *notes, bool was_idle, __u64 now)
{
    __u64 start = within_recording(thread->since);
    bool is_for_lock = settings.has_locks && thread->lock_depth;
    __u64 woken_at = is_for_lock ? now : wait_woken_at(thread, start, now);
    __u64 throttled_ns = throttled_part(thread, now - woken_at);
    return (struct amounts){
        .source = is_for_lock ? SLEEP_IS_FOR_KERNEL_LOCK : thread->sleep_traits,
        .start = start,
        .end = now,
        .ns = now - start,
        .run_queue_ns = now - woken_at,
        .io_ns = thread->activity == IS_IN_IO_WAIT && !is_for_lock ? woken_at - start : 0,
        .throttled_ns = throttled_ns,
        /* An idle CPU may have pulled it from a busy one. */
        .wakeup_ns = was_idle ? now - moved_at(notes, woken_at + throttled_ns, now) : 0,
        .type = ENTRY_TIMES,
    };
}

static __always_inline void end_wait(struct cpu_state *cpu, struct followed_thread *thread, struct task_struct *task,
                                     bool was_idle, __u64 now)
{
    if (thread->activity == IS_RUNNING || !has_wall_time(cpu, thread, now))
        return;
    const struct wait_notes *notes = notes_of(thread, task);
    const struct amounts wait = amounts_of_wait(thread, notes, was_idle, now);
    bool is_blocked = thread->activity != IS_RUNNABLE && wait.source & (SLEEP_IS_BLOCKED | SLEEP_LOOKS_LIKE_MUTEX);
    __u32 sampler = is_blocked ? SAMPLER_BLOCKED : ENTRY_TIMES;
    enum choice choice = has_wait_stacks ? choose(cpu, &wait, sampler) : IS_SUMMED;
    cpu->has_pending_wait = choice != IS_SUMMED;
    if (choice == IS_SUMMED) {
        struct entry *sum = add_to_sum(cpu, &thread->who, &wait, 0);
        if (!sum)
            return;
        bool is_plain = !notes && thread->mutex == sum->culprits.mutex;
        __u64 from = now - wait.run_queue_ns + wait.throttled_ns;
        __u64 to = now - wait.wakeup_ns;
        if (!is_plain || (from < to && !add_to_first_holder(&sum->culprits, &cpu->history, from, to)))
            blame_wait(&sum->culprits, &wait, notes, thread->mutex, sum->amounts.ns);
        sum->culprits.net_rx_share = net_rx_share(cpu, thread, notes, &wait);
        return;
    }
    describe(cpu, &cpu->pending_wait.interval, choice, &wait, sampler);
    __builtin_memset(&cpu->pending_wait.culprits, 0, sizeof(struct culprits));
    blame_wait(&cpu->pending_wait.culprits, &wait, notes, thread->mutex, wait.ns);
    cpu->pending_wait.culprits.net_rx_share = net_rx_share(cpu, thread, notes, &wait);
}

static __always_inline void set_current(struct cpu_state *cpu, struct task_struct *task,
                                        const struct followed_thread *thread)
{
    cpu->task = (__u64)task;
    cpu->is_target = thread && cpu->is_recorded && !(thread->who.flags & AWAITS_EXEC);
    if (!thread)
        return;
    cpu->current = thread->who;
    cpu->has_run_target |= cpu->is_target && thread->who.tid;
}

static __always_inline bool lacks_ring(const struct cpu_state *cpu)
{
    return cpu->hotplug_steps != cpu->connected_steps;
}

/* It does nothing the second time. */
static __noinline void take_exec(struct cpu_state *cpu, struct followed_thread *thread, struct task_struct *task,
                                 __u64 now)
{
    __s32 former_tid = thread->who.tid;
    identify(&thread->who, task);
    if (thread->who.flags & AWAITS_EXEC || (former_tid != thread->who.tid && thread->who.flags & IS_ANNOUNCED))
        thread->who.flags = announce(cpu, thread, ENTRY_EXECUTED, now, former_tid) ? IS_ANNOUNCED : 0;
}

/* For a task that runs, or is about to. It may have moved into the cgroup, or out of it. */
static __always_inline struct followed_thread *follow(struct cpu_state *cpu, struct task_struct *task, __u64 now)
{
    struct followed_thread *thread = find_thread(task);
    if (admits_any_thread() && !is_admitted(task)) {
        if (thread) {
            announce(cpu, thread, ENTRY_LEFT, now, 0);
            forget_thread(task);
        }
        thread = NULL;
    } else if (admits_any_thread() && !thread) {
        thread = add_thread(cpu, task, now, IS_RUNNING, 0);
    }

    if (thread && thread->exec_count != (__u32)task->self_exec_id && !(thread->who.flags & HAS_ENDED)) {
        thread->exec_count = task->self_exec_id;
        take_exec(cpu, thread, task, now);
    }
    if (thread && !(thread->who.flags & (IS_ANNOUNCED | AWAITS_EXEC)) && is_recorded(cpu, now, now)) {
        BPF_CORE_READ_STR_INTO(&thread->name, task, comm);
        if (announce(cpu, thread, ENTRY_JOINED, now, 0))
            thread->who.flags |= IS_ANNOUNCED;
    }
    if (thread && thread->second != now >> SECOND_BITS) {
        thread->second = now >> SECOND_BITS;
        thread->who.sampled_sources = 0;
    }
    if (thread && thread->who.cgroup != cgroup_of(task)) {
        thread->who.cgroup = cgroup_of(task);
        thread->who.life++;
    }
    if (cpu->task != (__u64)task)
        begin_stay(&cpu->history, task, thread, now);
    set_current(cpu, task, thread);
    cpu->checked_at = now;
    return thread;
}

/* Some kernels leave a few switches unreported. */
static __always_inline bool has_missed_switch(const struct cpu_state *cpu)
{
    return cpu->task != bpf_get_current_task();
}

/* By the latest switch that was reported */
static __always_inline bool was_last_idle(const struct cpu_state *cpu)
{
    struct task_struct *task = (struct task_struct *)cpu->task;
    return !BPF_CORE_READ(task, pid);
}

/*
 * For a thread that is on its CPU, although no switch has said so. The scheduler knows since when. Without that, the
 * stretch is left out, and so becomes unknown time.
 */
static __always_inline void end_unreported_wait(struct cpu_state *cpu, struct followed_thread *thread,
                                                struct task_struct *task, __u64 now)
{
    __u64 earliest = thread->woken_at > thread->since ? thread->woken_at : thread->since;
    __u64 arrival = now;
    if (counts_run_delay() && earliest < now) {
        arrival -= smaller(time_since_arrival(task), now - earliest);
        skip_wakeup_cost(thread, task, arrival);
        const struct amounts wait = amounts_of_wait(thread, NULL, was_last_idle(cpu), arrival);
        if (has_wall_time(cpu, thread, arrival))
            add_rarely(&thread->who, &wait, 0);
    }
    end_rest(thread, arrival);
    thread->since = arrival;
    thread->activity = IS_RUNNING;
}

/* Ends the current thread's stretch, although it goes on running. */
static __noinline struct followed_thread *check_current(struct cpu_state *cpu, __u64 now)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct followed_thread *thread = find_thread(task);
    if (thread) {
        if (cpu->task == (__u64)task)
            thread->who.sampled_sources |= cpu->is_target ? cpu->current.sampled_sources : 0;
        if (thread->activity != IS_RUNNING)
            end_unreported_wait(cpu, thread, task, now);
        end_run(cpu, thread, now);
        thread->cpu = bpf_get_smp_processor_id();
        thread->descriptor = 0;
    }
    return follow(cpu, task, now);
}

/*
 * io_uring flags any wait as I/O, also one for a socket. That is interruptible, unlike the block layer's own. It counts
 * only if the thread has sent a read or a direct write to a disk since its previous such wait.
 */
static __always_inline bool has_started_disk_io(struct followed_thread *thread, struct task_struct *task)
{
    const struct disk_use before = thread->disk;
    thread->disk = disk_use_of(task);
    return thread->disk.read_bytes != before.read_bytes ||
           (thread->disk.written_bytes != before.written_bytes && thread->disk.dirtied_pages == before.dirtied_pages);
}

static __always_inline void end_thread(struct cpu_state *cpu, struct followed_thread *thread, __u64 now)
{
    if (mark_as_ended(thread))
        announce(cpu, thread, ENTRY_ENDED, now, 0);
    thread->who.life++;
}

/* For a wait whose stack cannot be sent. It stays by itself, with its culprits. */
static __noinline void log_wait(struct cpu_state *cpu, const struct stacked_wait *wait)
{
    __u16 position;
    struct entry *entry = append(cpu, &wait->interval.who, &wait->interval.amounts, &position);
    if (!entry)
        return;
    entry->is_closed = true;
    entry->culprits = wait->culprits;
    add_amounts(entry, &wait->interval.amounts);
}

static __always_inline void sum_pending_wait(struct cpu_state *cpu)
{
    if (cpu->has_pending_wait)
        log_wait(cpu, &cpu->pending_wait);
    cpu->has_pending_wait = false;
}

static __always_inline void switch_out(struct cpu_state *cpu, struct task_struct *task, bool is_preempted, __u64 now)
{
    sum_pending_wait(cpu);
    if (settings.has_locks)
        drop_spins();

    /* Until the start, threads are added behind this CPU's back. */
    bool is_other = cpu->task == (__u64)task && !cpu->is_target && cpu->is_recorded && cpu->checked_at >= start_time;
    struct followed_thread *thread = is_other && settings.scope != SCOPE_COMMAND ? NULL : find_thread(task);
    if (!thread)
        return;
    if (cpu->task == (__u64)task && cpu->is_target)
        thread->who.sampled_sources = cpu->current.sampled_sources;
    if (thread->activity != IS_RUNNING)
        end_unreported_wait(cpu, thread, task, now);
    __u64 run_ns = now - thread->since;
    end_run(cpu, thread, now);
    if (settings.has_locks && thread->lock_depth)
        move_waiter(cpu, task, thread, WAITER_IS_OFF_CPU, now);
    unsigned state = task->__state;
    /* Its return may have gone unreported. */
    if (thread->pot)
        end_mutex_wait(thread, now);
    drop_notes(thread, task);
    thread->switch_count = switch_count_of(task);
    thread->activity = is_preempted || !state ? IS_RUNNABLE : begin_sleep(thread, task, run_ns, now);
    if (thread->activity != IS_RUNNABLE && is_in_io_wait(task) && has_started_disk_io(thread, task))
        thread->activity = IS_IN_IO_WAIT;
    thread->woken_at = thread->net_rx_mark = 0;
    if (thread->activity == IS_RUNNABLE)
        join_queue(thread, task);
    if (state & TASK_DEAD && !is_preempted) {
        end_thread(cpu, thread, now);
        forget_thread(task);
    }
}

static __always_inline void switch_in(struct cpu_state *cpu, struct task_struct *task, bool was_idle, __u64 now)
{
    restart_polling(cpu, now, false);
    if (follows_packets)
        end_packet_round(cpu);
    struct followed_thread *thread = follow(cpu, task, now);
    if (!thread)
        return;
    skip_wakeup_cost(thread, task, now);
    end_wait(cpu, thread, task, was_idle, now);
    end_rest(thread, now);
    drop_notes(thread, task);
    if (thread->pot | thread->released_pot)
        end_mutex_wait(thread, now);
    if (lacks_ring(cpu) && cpu->is_target && !(thread->who.flags & HAS_ENDED))
        announce(cpu, thread, ENTRY_UNWATCHED, now, 0);
    if (settings.has_locks && thread->lock_depth)
        move_waiter(cpu, task, thread, WAITER_IS_ON_CPU, now);
    thread->since = now;
    thread->activity = IS_RUNNING;
    thread->cpu = bpf_get_smp_processor_id();
}
