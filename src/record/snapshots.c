/* The transcriber's records of what is there at the start, and of what is under way at an end. */
#include "record/transcriber.h"

#include "bpf/openwaits.h"

#include <string.h>

/* With -C, a thread is a target only once it has run there. */
static bool has_wall_time(const struct transcriber *transcriber, const struct followed_thread *thread)
{
    return !(thread->who.flags & (HAS_ENDED | AWAITS_EXEC)) &&
           (thread->who.flags & IS_ANNOUNCED || !transcriber->rings->misses_cpus);
}

/* Before a child's name and mappings, since readers give it those of its parent. */
static void transcribe_parents(struct transcriber *transcriber, const struct snapshot *snapshot)
{
    struct leader {
        uint64_t pid;
        const char *name;
    };
    struct table leaders = {0};
    ARRAY_FOR_EACH (const struct followed_thread, thread, &snapshot->threads) {
        bool is_leader = thread->who.tid == thread->who.pid && has_wall_time(transcriber, thread);
        struct leader *leader =
            is_leader ? TABLE_OBTAIN(&leaders, struct leader, &(uint64_t){(uint32_t)thread->who.pid}) : NULL;
        if (leader)
            leader->name = thread->name;
    }
    ARRAY_FOR_EACH (const struct followed_thread, thread, &snapshot->threads) {
        const struct leader *parent = table_find(&leaders, &(uint64_t){(uint32_t)thread->parent_pid});
        if (parent && thread->who.tid == thread->who.pid && has_wall_time(transcriber, thread) &&
            strncmp(parent->name, thread->name, COMM_SIZE) == 0)
            transcriber->transcript.take_parent(transcriber->transcript.context, thread->who.pid, thread->parent_pid);
    }
    table_deinit(&leaders);
}

size_t transcribe_threads(struct transcriber *transcriber, const struct snapshot *snapshot)
{
    size_t count = 0;
    if (transcriber->transcript.take_parent)
        transcribe_parents(transcriber, snapshot);
    ARRAY_FOR_EACH (const struct followed_thread, thread, &snapshot->threads) {
        if (!has_wall_time(transcriber, thread))
            continue;
        transcriber->transcript.take_thread(transcriber->transcript.context,
                                            &(struct offcpu_place){0, thread->who.pid, thread->who.tid, 0},
                                            thread->name);
        count++;
    }
    return count;
}

/* `wait` and `stack` may be NULL. */
static void send_open_time(struct transcriber *transcriber, const struct followed_thread *thread, uint64_t end,
                           const struct open_wait *wait, const struct sample_stack *stack)
{
    uint64_t first_start = transcriber->first_start;
    uint64_t start = thread->since > first_start ? thread->since : first_start;
    bool is_running = thread->activity == IS_RUNNING;
    uint32_t cpu = thread->cpu < transcriber->program->cpu_count ? thread->cpu : 0;
    if (!has_wall_time(transcriber, thread) || start >= end ||
        (is_running && !transcriber->program->cpus[cpu].is_recorded))
        return;

    struct entry entry = {.who = thread->who, .amounts = {.start = start, .end = end, .type = ENTRY_TIMES}};
    if (is_running) {
        entry.amounts.running_ns = end - start;
    } else {
        entry.count = 1;
        entry.amounts.ns = end - start;
        entry.amounts.source = thread->lock_depth ? SLEEP_IS_FOR_KERNEL_LOCK
                               : wait             ? wait->sleep_traits
                                                  : thread->sleep_traits;
    }
    if (!is_running && !thread->lock_depth) {
        uint64_t woken_at = wait_woken_at(thread, start, end);
        entry.amounts.run_queue_ns = end - woken_at;
        entry.amounts.io_ns = thread->activity == IS_IN_IO_WAIT ? woken_at - start : 0;
        entry.culprits = wait ? wait->culprits : (struct culprits){.mutex = thread->mutex};
    }
    const struct offcpu_place place = {end, thread->who.pid, thread->who.tid, cpu};
    /* One that was announced may have ended since, and would then stay listed for good. */
    if (!(thread->who.flags & IS_ANNOUNCED))
        transcriber->transcript.take_thread(transcriber->transcript.context, &place, thread->name);
    transcribe_open(transcriber, &place, &entry, NULL, stack);
}

static void send_open_lock_wait(struct transcriber *transcriber, struct open_lock_wait wait, uint64_t end)
{
    const struct stacked_interval *interval = &wait.so_far.interval;
    if (interval->amounts.start >= end)
        return;
    advance_lock_wait(&wait, end, wait.claimed_ns);
    transcribe_open(
        transcriber,
        &(struct offcpu_place){interval->amounts.end, interval->who.pid, interval->who.tid, (uint32_t)wait.cpu},
        &(struct entry){.who = interval->who, .amounts = interval->amounts, .count = 1}, &wait.so_far.lock, NULL);
}

struct unsent_thread {
    uint64_t tid;
    const struct followed_thread *thread;
};

struct open_times {
    struct transcriber *transcriber;
    uint64_t end;
    struct table unsent;
};

static void take_open_wait(void *context, const struct open_wait *wait, const struct sample_stack *stack)
{
    struct open_times *times = context;
    struct unsent_thread *unsent = table_find(&times->unsent, &(uint64_t){(uint32_t)wait->tid});
    if (!unsent || !unsent->thread || unsent->thread->since != wait->since)
        return;
    send_open_time(times->transcriber, unsent->thread, times->end, wait, stack->mode ? stack : NULL);
    unsent->thread = NULL;
}

void transcribe_snapshot(struct transcriber *transcriber, const struct snapshot *snapshot, uint64_t end,
                         bool wants_stacks)
{
    struct open_times times = {transcriber, end, {0}};
    ARRAY_FOR_EACH (const struct followed_thread, thread, &snapshot->threads) {
        bool needs_stack = wants_stacks && thread->activity != IS_RUNNING && has_wall_time(transcriber, thread);
        struct unsent_thread *unsent =
            needs_stack ? TABLE_OBTAIN(&times.unsent, struct unsent_thread, &(uint64_t){(uint32_t)thread->who.tid})
                        : NULL;
        if (unsent && !unsent->thread)
            unsent->thread = thread;
        else
            send_open_time(transcriber, thread, end, NULL, NULL);
    }
    if (times.unsent.count)
        program_list_open_waits(transcriber->program, end, take_open_wait, &times);
    TABLE_FOR_EACH (const struct unsent_thread, unsent, &times.unsent) {
        if (unsent->thread)
            send_open_time(transcriber, unsent->thread, end, NULL, NULL);
    }
    table_deinit(&times.unsent);
    ARRAY_FOR_EACH (const struct open_lock_wait, wait, &snapshot->lock_waits)
        send_open_lock_wait(transcriber, *wait, end);
    transcribe_open_requests(transcriber, snapshot, end);
}
