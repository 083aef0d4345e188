#include "top/livetasks.h"

#include <string.h>

struct live_thread {
    uint64_t tid;
    int32_t pid;
    char name[COMM_SIZE + 1];
    uint64_t ended_in;    /* an interval's number, or 0 */
    uint64_t known_to[2]; /* the numbers of the latest even and odd one */
};

void live_tasks_deinit(struct live_tasks *tasks)
{
    table_deinit(&tasks->threads);
}

static struct live_thread *find_thread(const struct live_tasks *tasks, int32_t tid)
{
    return table_find(&tasks->threads, &(uint64_t){(uint32_t)tid});
}

static void begin_life(struct live_tasks *tasks, const struct offcpu_place *place, const char name[COMM_SIZE])
{
    struct live_thread *thread = TABLE_OBTAIN(&tasks->threads, struct live_thread, &(uint64_t){(uint32_t)place->tid});
    tasks->out_of_memory |= !thread;
    if (!thread)
        return;
    *thread = (struct live_thread){thread->tid, .pid = place->pid};
    memcpy(thread->name, name, COMM_SIZE);
}

static void end_life(struct live_tasks *tasks, int32_t tid, uint64_t number)
{
    struct live_thread *thread = find_thread(tasks, tid);
    if (thread && !thread->ended_in)
        thread->ended_in = number;
}

void live_tasks_add(struct live_tasks *tasks, const struct offcpu_place *place, const char name[COMM_SIZE])
{
    if (!find_thread(tasks, place->tid))
        begin_life(tasks, place, name);
}

static void send_name(struct live_thread *thread, struct numbered_interval to, uint64_t time)
{
    thread->known_to[to.number % 2] = to.number;
    interval_add_record(
        to.interval,
        &(struct offcpu_record){OFFCPU_COMM, {time, thread->pid, (int32_t)thread->tid, 0}, .comm = thread->name});
}

void live_tasks_introduce(struct live_tasks *tasks, struct numbered_interval to, int32_t tid)
{
    struct live_thread *thread = tid > 0 ? find_thread(tasks, tid) : NULL;
    if (thread && thread->known_to[to.number % 2] != to.number)
        send_name(thread, to, 0);
}

void live_tasks_take_announcement(struct live_tasks *tasks, struct numbered_interval to,
                                  const struct offcpu_place *place, const struct entry *entry)
{
    enum entry_type type = entry->amounts.type;
    if (type == ENTRY_RENAMED)
        live_tasks_rename(tasks, to, place, entry->name);
    if (type == ENTRY_RENAMED || type == ENTRY_UNWATCHED)
        return;
    if (type == ENTRY_EXECUTED)
        end_life(tasks, (int32_t)entry->amounts.source, to.number);
    if (type == ENTRY_ENDED || type == ENTRY_LEFT)
        end_life(tasks, place->tid, to.number);
    else
        begin_life(tasks, place, entry->name);
    if (type == ENTRY_FORKED || type == ENTRY_ENDED)
        interval_add_record(to.interval,
                            &(struct offcpu_record){type == ENTRY_FORKED ? OFFCPU_FORK : OFFCPU_EXIT, .place = *place});
}

void live_tasks_rename(struct live_tasks *tasks, struct numbered_interval to, const struct offcpu_place *place,
                       const char *name)
{
    struct live_thread *thread = find_thread(tasks, place->tid);
    /* A stranger may have the id of a target that has ended. */
    if (!thread || thread->ended_in)
        return;
    snprintf(thread->name, sizeof(thread->name), "%.*s", COMM_SIZE, name);
    send_name(thread, to, place->time);
}

void live_tasks_forget_before(struct live_tasks *tasks, uint64_t number)
{
    TABLE_FOR_EACH_REMOVABLE (struct live_thread, thread, &tasks->threads) {
        if (thread->ended_in && thread->ended_in < number)
            table_remove(&tasks->threads, &(uint64_t){thread->tid});
    }
}
