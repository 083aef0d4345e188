/*
 * Shares a wait for a CPU among the tasks that ran there meanwhile. The task just before would be the wrong one to
 * blame: that is mostly whoever runs often, not whoever runs long.
 */
#pragma once

#include "bpf/state.bpf.h"

#define MAX_MOVES 2

/* What happened to a thread during its current wait. Few waits have any, so a thread has no room for them. */
struct wait_notes {
    union waker waker;
    __u32 waker_type;
    __u32 move_count;
    /* From one run queue to another; the latest first */
    struct {
        __u64 time;
        __u64 former_cpu;
    } moves[MAX_MOVES];
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 4096);
    __type(key, __u64);
    __type(value, struct wait_notes);
} wait_notes SEC(".maps");

static const struct wait_notes no_notes;

static __always_inline struct wait_notes *notes_of(const struct followed_thread *thread, struct task_struct *task)
{
    return thread->has_notes ? bpf_map_lookup_elem(&wait_notes, &(__u64){(__u64)task}) : NULL;
}

static __always_inline struct wait_notes *obtain_notes(struct followed_thread *thread, struct task_struct *task)
{
    if (!thread->has_notes)
        thread->has_notes = !bpf_map_update_elem(&wait_notes, &(__u64){(__u64)task}, &no_notes, BPF_ANY);
    return notes_of(thread, task);
}

static __always_inline void drop_notes(struct followed_thread *thread, struct task_struct *task)
{
    if (thread->has_notes)
        bpf_map_delete_elem(&wait_notes, &(__u64){(__u64)task});
    thread->has_notes = false;
}

static __always_inline void note_move(struct followed_thread *thread, struct task_struct *task, __u64 now)
{
    struct wait_notes *notes = obtain_notes(thread, task);
    if (!notes)
        return;
    notes->moves[1] = notes->moves[0];
    notes->moves[0].time = now;
    notes->moves[0].former_cpu = cpu_of(task);
    notes->move_count++;
}

static __always_inline struct stay *current_stay(struct cpu_history *history)
{
    return &history->recent[history->recent_count % RECENT_STAYS];
}

static __always_inline const struct known_ids *ids_in_namespace(struct cpu_history *history, struct task_struct *task)
{
    struct known_ids *known = &history->known_ids[(__u32)task->pid % KNOWN_IDS];
    if (known->global_tid != task->pid || known->start_time != task->start_time)
        *known = (struct known_ids){task->start_time, task->pid,
                                    id_in_namespace(BPF_CORE_READ(task, group_leader), settings.pid_namespace),
                                    id_in_namespace(task, settings.pid_namespace)};
    return known;
}

static __always_inline void label_task(struct task_label *label, struct cpu_history *history, struct task_struct *task,
                                       const struct followed_thread *thread)
{
    *label = (struct task_label){0};
    if (thread) {
        label->pid = thread->who.pid;
        label->tid = thread->who.tid;
    } else if (settings.pid_namespace == FIRST_PID_NAMESPACE) {
        label->pid = task->tgid;
        label->tid = task->pid;
    } else if (task->thread_pid->level) {
        const struct known_ids *known = ids_in_namespace(history, task);
        label->pid = known->pid;
        label->tid = known->tid;
    }
    if (label->tid) {
        label->cgroup = cgroup_of(task);
        __builtin_memcpy(label->name, task->comm, COMM_SIZE);
    } else if (!task->pid || task->flags & PF_EXITING) {
        label->tid = NO_TASK;
    }
}

/* `thread` is NULL unless the task is a target. */
static __always_inline void begin_stay(struct cpu_history *history, struct task_struct *task,
                                       const struct followed_thread *thread, __u64 now)
{
    struct stay *stay = current_stay(history);
    stay->end = now;
    if (stay->start && (stay->start ^ now) >> STAY_GRID_BITS)
        history->earlier[++history->earlier_count % EARLIER_STAYS] = *stay;
    history->recent_count++;
    stay = current_stay(history);
    stay->start = now;
    label_task(&stay->task, history, task, thread);
}

static __always_inline bool wins_lots(__u64 own_ns, __u64 all_ns)
{
    return ((__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32()) % all_ns < own_ns;
}

static __always_inline bool is_same_task(const struct task_label *first, const struct task_label *second)
{
    return first->tid == second->tid && first->name_words[0] == second->name_words[0];
}

/*
 * A task that finds no room draws lots with the smallest share, and the winner gets both. On average, each has its due.
 * This and the next are global, so that the verifier checks them once.
 */
__noinline int add_cpu_share(struct culprits *culprits, const struct task_label *task, __u64 ns)
{
    if (!culprits || !task || task->tid == NO_TASK || !ns)
        return 0;
    struct cpu_share *smallest = culprits->holders;
    for (int i = 0; i < MAX_CPU_HOLDERS; i++) {
        struct cpu_share *share = &culprits->holders[i];
        if (!share->ns)
            share->task = *task;
        if (is_same_task(&share->task, task)) {
            share->ns += ns;
            return 0;
        }
        smallest = share->ns < smallest->ns ? share : smallest;
    }
    smallest->ns += ns;
    if (wins_lots(ns, smallest->ns))
        smallest->task = *task;
    if (smallest->ns > culprits->step_ns)
        culprits->step_ns = smallest->ns;
    return 0;
}

static __always_inline __u64 grid_lines_between(__u64 from, __u64 to)
{
    return to > from ? (to >> STAY_GRID_BITS) - (from >> STAY_GRID_BITS) : 0;
}

/* Returns false once it is past the start. */
__noinline int share_by_grid(struct culprits *culprits, const struct stay *stay, __u64 from, __u64 to)
{
    if (!culprits || !stay || stay->end <= from)
        return false;
    __u64 line_ns = (to - from) / grid_lines_between(from, to);
    add_cpu_share(culprits, &stay->task,
                  line_ns * grid_lines_between(larger(stay->start, from), smaller(stay->end, to)));
    culprits->step_ns = larger(culprits->step_ns, line_ns);
    return true;
}

/* What lies before both rings is nobody's. */
__noinline int share_cpu_time(struct culprits *culprits, __u32 cpu_number, __u64 from, __u64 to)
{
    struct cpu_state *cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
    if (!cpu || !culprits)
        return 0;
    struct cpu_history *history = &cpu->history;
    __u64 position = history->recent_count;
    for (int i = 0; i < RECENT_STAYS && to > from; i++) {
        const struct stay *stay = &history->recent[(position - i) % RECENT_STAYS];
        __u64 start = stay->start;
        if (!start)
            return 0;
        if (start >= to)
            continue;
        add_cpu_share(culprits, &stay->task, to - larger(start, from));
        to = start;
    }
    if (!grid_lines_between(from, to))
        return 0;
    position = history->earlier_count;
    for (int i = 0; i < EARLIER_STAYS; i++) {
        if (!share_by_grid(culprits, &history->earlier[(position - i) % EARLIER_STAYS], from, to))
            break;
    }
    return 0;
}

/* Most waits are behind one task that the sum names already. That is spared three calls. */
static __always_inline bool add_to_first_holder(struct culprits *culprits, struct cpu_history *history, __u64 from,
                                                __u64 to)
{
    const struct stay *stay = &history->recent[(history->recent_count - 1) % RECENT_STAYS];
    struct cpu_share *share = culprits->holders;
    bool is_same =
        share->ns && stay->start && stay->start <= from && to <= stay->end && is_same_task(&share->task, &stay->task);
    share->ns += is_same ? to - from : 0;
    return is_same;
}

/* When the thread joined its latest run queue, within these limits. `notes` may be NULL. */
static __always_inline __u64 moved_at(const struct wait_notes *notes, __u64 from, __u64 to)
{
    return notes ? smaller(larger(notes->moves[0].time, from), to) : from;
}

static __always_inline void share_queues(struct culprits *culprits, const struct wait_notes *notes, __u32 last_cpu,
                                         __u64 from, __u64 to)
{
    __u64 later = moved_at(notes, from, to);
    share_cpu_time(culprits, last_cpu, later, to);
    if (!notes || later == from)
        return;
    __u64 earlier = smaller(larger(notes->moves[1].time, from), later);
    share_cpu_time(culprits, notes->moves[0].former_cpu, earlier, later);
    if (notes->move_count == MAX_MOVES)
        share_cpu_time(culprits, notes->moves[1].former_cpu, from, earlier);
}
