#include "record/tasks.h"

#include "bpf/ring.h"
#include "decode/ownculprits.h"
#include "os/clock.h"

struct known_thread {
    uint64_t tid;
    int32_t pid;
};

struct known_process {
    uint64_t pid;
    size_t thread_count;
    uint64_t mappings_read_at; /* to make up for a missing ring */
};

void tasks_deinit(struct tasks *tasks)
{
    table_deinit(&tasks->threads);
    table_deinit(&tasks->by_pid);
    cgroup_paths_deinit(&tasks->cgroups);
}

static void *find(const struct table *table, int32_t id)
{
    return table_find(table, &(uint64_t){(uint32_t)id});
}

static void leave_process(struct tasks *tasks, int32_t pid)
{
    struct known_process *process = find(&tasks->by_pid, pid);
    if (!process || --process->thread_count)
        return;
    table_remove(&tasks->by_pid, &(uint64_t){(uint32_t)pid});
    if (tasks->names)
        names_end_process(tasks->names, tasks->processes, pid);
    processes_end(tasks->processes, pid);
}

static void remove_thread(struct tasks *tasks, int32_t tid)
{
    const struct known_thread *thread = find(&tasks->threads, tid);
    if (thread)
        leave_process(tasks, thread->pid);
    table_remove(&tasks->threads, &(uint64_t){(uint32_t)tid});
}

static void add_thread(struct tasks *tasks, const struct offcpu_place *place)
{
    struct known_thread *thread = TABLE_OBTAIN(&tasks->threads, struct known_thread, &(uint64_t){(uint32_t)place->tid});
    struct known_process *process =
        TABLE_OBTAIN(&tasks->by_pid, struct known_process, &(uint64_t){(uint32_t)place->pid});
    tasks->out_of_memory |= !thread || !process;
    if (!thread || !process)
        return;
    process->thread_count++;
    if (thread->pid)
        leave_process(tasks, thread->pid);
    thread->pid = place->pid;
}

struct placed_tasks {
    struct tasks *tasks;
    const struct offcpu_place *place;
};

static void add_mapping(void *context, const struct mapping *mapping)
{
    const struct placed_tasks *placed = context;
    const struct tasks *tasks = placed->tasks;
    if (!is_code(mapping) && (is_anonymous(mapping) || mapping->flags & MAP_SHARED))
        return;
    const struct mapping identified = processes_map(tasks->processes, mapping, placed->place->time);
    if (tasks->next.take_mapping)
        tasks->next.take_mapping(tasks->next.context, placed->place, &identified);
}

static void hold_binary(void *processes, const struct mapping *mapping)
{
    if (!is_anonymous(mapping))
        processes_hold(processes, mapping);
}

static void add_existing_mappings(struct tasks *tasks, const struct offcpu_place *place)
{
    /* A binary's first mapping needs the build ID too, and comes before its code. */
    list_mappings(place->pid, place->tid, hold_binary, tasks->processes);
    list_mappings(place->pid, place->tid, add_mapping, &(struct placed_tasks){tasks, place});
}

static void take_thread(void *context, const struct offcpu_place *place, const char name[COMM_SIZE])
{
    struct tasks *tasks = context;
    if (find(&tasks->threads, place->tid))
        return;
    tasks->next.take_thread(tasks->next.context, place, name);
    if (!find(&tasks->by_pid, place->pid))
        add_existing_mappings(tasks, place);
    add_thread(tasks, place);
}

static void take_parent(void *context, int32_t pid, int32_t parent_pid)
{
    const struct tasks *tasks = context;
    if (tasks->next.take_parent)
        tasks->next.take_parent(tasks->next.context, pid, parent_pid);
}

/* The CPU has its ring by now, so nothing falls between the two. */
static void read_mappings_again(struct tasks *tasks, const struct offcpu_place *place, bool is_exec)
{
    struct known_process *process = find(&tasks->by_pid, place->pid);
    if (!process || (!is_exec && place->time < process->mappings_read_at))
        return;
    process->mappings_read_at = moment_now().ns[CLOCK_MONOTONIC];
    if (is_exec)
        processes_start(tasks->processes, place->pid, 0, place->time);
    add_existing_mappings(tasks, place);
}

static void take_announcement(void *context, const struct offcpu_place *place, const struct entry *entry)
{
    struct tasks *tasks = context;
    const enum entry_type type = entry->amounts.type;
    if (type == ENTRY_JOINED)
        take_thread(tasks, place, entry->name);
    if (type != ENTRY_ENDED || find(&tasks->threads, place->tid))
        tasks->next.take_announcement(tasks->next.context, place, entry);

    if (type == ENTRY_FORKED || type == ENTRY_EXECUTED)
        add_thread(tasks, place);
    if (type == ENTRY_FORKED)
        processes_start(tasks->processes, place->pid, (int32_t)(entry->amounts.source >> 32), place->time);
    else if (type == ENTRY_EXECUTED && (int32_t)entry->amounts.source != place->tid)
        remove_thread(tasks, (int32_t)entry->amounts.source);
    else if (type == ENTRY_ENDED || type == ENTRY_LEFT)
        remove_thread(tasks, place->tid);
    else if (type == ENTRY_RENAMED || type == ENTRY_UNWATCHED)
        read_mappings_again(tasks, place, type == ENTRY_RENAMED && entry->amounts.source);
}

static void take_record(void *context, const struct offcpu_place *place, const struct perf_event_header *header)
{
    struct tasks *tasks = context;
    const struct stored_record record = take_stored_record((struct bytes[]){bytes_of(header, header->size)});
    struct bytes ids = record.body;
    struct offcpu_place own = {place->time, (int32_t)bytes_u32(&ids), .cpu = place->cpu};
    own.tid = (int32_t)bytes_u32(&ids);
    struct mapping mapping;
    if (record.type == PERF_RECORD_KSYMBOL) {
        tasks->next.take_record(tasks->next.context, place, header);
    } else if (record.type == PERF_RECORD_COMM && find(&tasks->threads, own.tid)) {
        if (record.misc & PERF_RECORD_MISC_COMM_EXEC)
            processes_start(tasks->processes, own.pid, 0, own.time);
        tasks->next.take_record(tasks->next.context, &own, header);
    } else if (record.type == PERF_RECORD_FORK) {
        /* The collector announces a target just after this. So even if an end was lost, no stranger inherits an id. */
        remove_thread(tasks, (int32_t)bytes_u32(&ids));
    } else if (find(&tasks->by_pid, own.pid) && read_mapping(&record, &mapping)) {
        /* With -t, a thread that is no target may have mapped it. */
        mapping.tid = own.tid = find(&tasks->threads, own.tid) ? own.tid : own.pid;
        add_mapping(&(struct placed_tasks){tasks, &own}, &mapping);
    }
}

static void unwind_stack(const struct tasks *tasks, const struct offcpu_place *place, struct sample_stack *stack)
{
    processes_unwind(tasks->processes, place->pid, place->time, USER_REGISTERS, stack);
    if (tasks->names)
        names_add_stack(tasks->names, tasks->processes, place->pid);
}

/* It has held nobody up. */
static void drop_waker(struct own_record *record)
{
    const char *start = (const char *)record->culprits;
    struct text rest = {start, start + record->culprits_size};
    record->culprits_size = 0;
    for (struct own_culprit culprit; own_culprit_take(&rest, &culprit) && culprit.role != OWN_WOKE_BY_INTERRUPT &&
                                     culprit.role != OWN_WOKE_BY_TASK;)
        record->culprits_size = (size_t)(rest.at - start);
}

static void name_cgroup(struct tasks *tasks, const struct own_sample *sample)
{
    bool is_first;
    const char *path = cgroup_paths_find(&tasks->cgroups, sample->cgroup, sample->place.tid, &is_first);
    if (path && is_first)
        tasks->next.take_cgroup(tasks->next.context, sample->cgroup, path);
}

static void take_sample(void *context, const struct own_sample *sample)
{
    struct tasks *tasks = context;
    struct own_sample unwound = *sample;
    if (sample->stack.register_count)
        unwind_stack(tasks, &sample->place, &unwound.stack);
    futexes_judge(&tasks->futexes, tasks->processes, &unwound);
    uint64_t *flags = &unwound.record.values[OWN_FLAGS];
    if (rests_judge(&tasks->rests, tasks->processes, &unwound))
        *flags &= ~(uint64_t)OWN_IS_BLOCKED;
    if (!(*flags & OWN_IS_BLOCKED) && unwound.record.culprits_size)
        drop_waker(&unwound.record);
    if (tasks->next.take_cgroup)
        name_cgroup(tasks, sample);
    tasks->next.take_sample(tasks->next.context, &unwound);
}

static void take_tick(void *context, const struct offcpu_place *place, uint64_t period,
                      const struct sample_stack *stack)
{
    const struct tasks *tasks = context;
    struct sample_stack unwound = *stack;
    unwind_stack(tasks, place, &unwound);
    tasks->next.take_tick(tasks->next.context, place, period, &unwound);
}

static void take_loss(void *context, const struct offcpu_place *place, uint64_t count)
{
    const struct tasks *tasks = context;
    tasks->next.take_loss(tasks->next.context, place, count);
}

static void take_cut(void *context, uint64_t time)
{
    const struct tasks *tasks = context;
    tasks->next.take_cut(tasks->next.context, time);
}

struct transcript tasks_transcript(struct tasks *tasks)
{
    return (struct transcript){tasks,       take_sample, take_tick,           take_loss, take_thread, take_announcement,
                               take_record, take_parent, .take_cut = take_cut};
}
