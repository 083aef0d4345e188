#include "model/threads.h"

#include <stdlib.h>
#include <string.h>

struct id {
    uint64_t key;
    struct thread *thread;
};

struct cgroup_move {
    uint64_t time;
    const char *cgroup;
};

void threads_deinit(struct threads *threads)
{
    struct thread **all = threads->all.items;
    for (size_t i = 0; i < threads->all.count; i++) {
        array_deinit(&all[i]->cgroup_moves);
        free(all[i]);
    }
    array_deinit(&threads->all);
    table_deinit(&threads->by_id);
    table_deinit(&threads->by_kernel_id);
    table_deinit(&threads->last_loss_by_cpu);
    texts_deinit(&threads->texts);
    table_deinit(&threads->culprits);
    table_deinit(&threads->switches);
}

void threads_declare(struct threads *threads, const struct declared *declared)
{
    threads->declared = *declared;
    threads->knows_extent = declared->start != 0;
    threads->has_switch_records |= declared->has_switch_records;
}

struct thread *threads_find(const struct threads *threads, int32_t tid)
{
    const struct id *id = table_find(&threads->by_id, &(uint64_t){(uint32_t)tid});
    return id ? id->thread : NULL;
}

struct thread *threads_add(struct threads *threads, int32_t tid, uint32_t cpu)
{
    threads->latest_key = thread_key(tid, cpu);
    struct id *id = TABLE_OBTAIN(&threads->by_id, struct id, &threads->latest_key);
    struct thread *thread = id ? malloc(sizeof(*thread)) : NULL;
    struct thread **slot = thread ? array_append(&threads->all, sizeof(struct thread *)) : NULL;
    if (!slot) {
        free(thread);
        return threads->latest = NULL;
    }
    *thread = (struct thread){
        .index = threads->all.count - 1, .pid = tid ? -1 : 0, .tid = tid, .name = tid ? NULL : IDLE_TASK_NAME};
    return threads->latest = id->thread = *slot = thread;
}

struct thread *threads_obtain(struct threads *threads, int32_t tid, uint32_t cpu)
{
    if (threads->latest && threads->latest_key == thread_key(tid, cpu))
        return threads->latest;
    threads->latest_key = thread_key(tid, cpu);
    const struct id *id = table_find(&threads->by_id, &threads->latest_key);
    return id && id->thread ? (threads->latest = id->thread) : threads_add(threads, tid, cpu);
}

struct thread *threads_replace_leader(struct threads *threads, const struct thread *leader, uint32_t cpu)
{
    struct thread **all = threads->all.items;
    for (size_t i = leader->index + 1; i < threads->all.count; i++) {
        struct thread *thread = all[i];
        /* The exit records of its siblings may have been lost, but only one thread can run on this CPU. */
        bool is_elsewhere = thread->state != THREAD_UNSEEN && threads->last_loss && thread->cpu != cpu;
        if (thread->pid != leader->tid || thread->ended_at || is_elsewhere)
            continue;
        table_remove(&threads->by_id, &(uint64_t){(uint32_t)thread->tid});
        struct id *id = table_find(&threads->by_id, &(uint64_t){(uint32_t)leader->tid});
        thread->former_tid = thread->tid;
        thread->tid = leader->tid;
        threads->latest = NULL;
        return id->thread = thread;
    }
    return NULL;
}

void threads_note_kernel_id(struct threads *threads, struct thread *thread, int32_t kernel_id)
{
    threads->is_in_pid_namespace = true;
    struct id *id = TABLE_OBTAIN(&threads->by_kernel_id, struct id, &(uint64_t){(uint32_t)kernel_id});
    threads->out_of_memory |= !id;
    if (id)
        id->thread = thread;
}

struct thread *threads_find_by_kernel_id(const struct threads *threads, int32_t kernel_id)
{
    const struct id *id = table_find(&threads->by_kernel_id, &(uint64_t){(uint32_t)kernel_id});
    return id ? id->thread : NULL;
}

const struct thread *threads_counterpart(const struct threads *threads, const struct thread *thread)
{
    /* A file that is still being written can grow between the passes. */
    return thread->index < threads->all.count ? ((struct thread **)threads->all.items)[thread->index] : thread;
}

enum offcpu_scope threads_scope(const struct threads *threads)
{
    bool is_inferred = threads->declared.scope == OFFCPU_SCOPE_UNKNOWN && threads->has_idle_samples;
    return is_inferred ? OFFCPU_SCOPE_CPU : threads->declared.scope;
}

void thread_rename(struct threads *threads, struct thread *thread, const char *name)
{
    static const char *const prefixes[] = {"ksoftirqd/", "ktimers/", "ktimersoftd/", "irq/"};
    thread->name = texts_intern(&threads->texts, name, 0);
    thread->serves_interrupts = false;
    for (size_t i = 0; i < sizeof(prefixes) / sizeof(*prefixes); i++)
        thread->serves_interrupts |= strncmp(name, prefixes[i], strlen(prefixes[i])) == 0;
}

void thread_move_to_cgroup(struct threads *threads, struct thread *thread, const char *path, uint64_t time)
{
    thread->last_cgroup_path = path;
    threads->has_cgroups = true;
    const char *cgroup = texts_intern(&threads->texts, path, 0);
    if (thread->cgroup_moves.count && thread_cgroup(thread, UINT64_MAX) == cgroup)
        return;
    struct cgroup_move *move = array_append(&thread->cgroup_moves, sizeof(*move));
    threads->out_of_memory |= !move;
    if (move)
        *move = (struct cgroup_move){time, cgroup};
}

const char *thread_cgroup(const struct thread *thread, uint64_t time)
{
    const struct cgroup_move *moves = thread->cgroup_moves.items;
    size_t count = thread->cgroup_moves.count;
    while (count > 1 && moves[count - 1].time > time)
        count--;
    return count ? moves[count - 1].cgroup : NULL;
}

struct offcpu_thread thread_identity(const struct thread *thread)
{
    return (struct offcpu_thread){thread->pid > 0 ? thread->pid : thread->tid, thread->tid, thread->name};
}

const struct culprit *threads_culprit(struct threads *threads, struct culprit_key key)
{
    const struct culprit *culprit = culprits_obtain(&threads->culprits, &threads->texts, &key);
    threads->out_of_memory |= !culprit;
    return culprit;
}

const struct culprit *threads_blame(struct threads *threads, const struct thread *thread, enum blame_reason reason,
                                    uint64_t time)
{
    return threads_culprit(threads, (struct culprit_key){thread->name, thread_cgroup(thread, time), NULL,
                                                         thread->pid > 0 ? thread->pid : 0, thread->tid, reason});
}
