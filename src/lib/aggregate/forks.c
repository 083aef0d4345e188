#include "aggregate/forks.h"

#define WORKERS_SHARE_OF_PARENTS_LIFE 0.9
#define WORKERS_SHARE_OF_SERVING 0.01

struct leader {
    uint64_t pid;
    const struct thread_times *times;
};

static double life_ns(const struct thread_times *times)
{
    double ns = (double)thread_times_seen_ns(times);
    return ns > (double)times->activity_ns[ACTIVITY_ALIVE] ? ns : (double)times->activity_ns[ACTIVITY_ALIVE];
}

/* A worker that is too busy to sleep still sends. */
static bool is_worker(const struct thread_times *child, const struct thread_times *parent)
{
    double serving_ns = (double)child->own_softirq_ns;
    for (enum activity part = 0; part < PART_COUNT; part++) {
        bool is_sleep = activity_table[part].is_idle || activity_table[part].wait.reason == OFFCPU_WAIT_SLEEP;
        serving_ns += is_sleep ? (double)child->activity_ns[part] : 0;
    }
    return life_ns(child) >= WORKERS_SHARE_OF_PARENTS_LIFE * life_ns(parent) &&
           serving_ns >= WORKERS_SHARE_OF_SERVING * life_ns(child);
}

static bool find_among(struct forks *forks, const struct table *thread_times, struct table *leaders)
{
    TABLE_FOR_EACH (const struct thread_times, times, thread_times) {
        const struct thread *thread = times->thread;
        if (thread->tid != thread->pid)
            continue;
        struct leader *leader = TABLE_OBTAIN(leaders, struct leader, &(uint64_t){(uint32_t)thread->pid});
        if (!leader)
            return false;
        leader->times = times;
    }
    TABLE_FOR_EACH (const struct leader, child, leaders) {
        const struct thread *thread = child->times->thread;
        const struct leader *parent = table_find(leaders, &(uint64_t){(uint32_t)thread->parent_pid});
        if (thread->parent_pid > 0 && parent && thread->name && thread->name == parent->times->thread->name &&
            !is_worker(child->times, parent->times) && !TABLE_OBTAIN(&forks->pids, uint64_t, &child->pid))
            return false;
    }
    return true;
}

bool forks_find(struct forks *forks, const struct table *thread_times)
{
    struct table leaders = {0};
    bool has_memory = forks->are_found || find_among(forks, thread_times, &leaders);
    table_deinit(&leaders);
    forks->are_found = true;
    return has_memory;
}

bool forks_include(const struct forks *forks, const struct thread *thread)
{
    return forks->pids.count && table_find(&forks->pids, &(uint64_t){(uint32_t)thread->pid});
}
