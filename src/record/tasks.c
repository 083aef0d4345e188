#include "record/tasks.h"

#include "os/clock.h"
#include "record/cgroups.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#define ANONYMOUS "//anon"

struct known_thread {
    uint64_t tid;
    int32_t pid;
};

struct known_process {
    uint64_t pid;
    size_t thread_count;
    uint64_t mappings_read_at; /* to make up for a missing ring */
};

struct known_cgroup {
    uint64_t id;
    unsigned attempts;
};

void tasks_deinit(struct tasks *tasks)
{
    table_deinit(&tasks->threads);
    table_deinit(&tasks->processes);
    table_deinit(&tasks->cgroups);
}

static bool has(const struct table *table, int32_t id)
{
    return table_find(table, &(uint64_t){(uint32_t)id});
}

static void remove_thread(struct tasks *tasks, int32_t tid)
{
    const struct known_thread *thread = table_find(&tasks->threads, &(uint64_t){(uint32_t)tid});
    if (!thread)
        return;
    const uint64_t pid = (uint32_t)thread->pid;
    struct known_process *process = table_find(&tasks->processes, &pid);
    if (process && --process->thread_count == 0)
        table_remove(&tasks->processes, &pid);
    table_remove(&tasks->threads, &(uint64_t){(uint32_t)tid});
}

static void add_thread(struct tasks *tasks, const struct offcpu_place *place)
{
    remove_thread(tasks, place->tid);
    struct known_thread *thread = TABLE_OBTAIN(&tasks->threads, struct known_thread, &(uint64_t){(uint32_t)place->tid});
    struct known_process *process =
        TABLE_OBTAIN(&tasks->processes, struct known_process, &(uint64_t){(uint32_t)place->pid});
    if (!thread || !process) {
        tasks->writer->error = ENOMEM;
        return;
    }
    thread->pid = place->pid;
    process->thread_count++;
}

/* For the readers that look for build IDs only in the header. */
static void describe_new_binaries(struct tasks *tasks)
{
    for (const struct binary *binary;
         (binary = array_at(&tasks->binaries->files, tasks->described_binaries, sizeof(*binary)));
         tasks->described_binaries++) {
        struct file_build_id *id =
            *binary->id.text ? array_append(&tasks->writer->description.build_ids, sizeof(*id)) : NULL;
        if (id) {
            id->path = binary->path;
            id->size = (uint8_t)build_id_to_bytes(&binary->id, id->bytes);
        }
    }
}

static void add_mapping(struct tasks *tasks, const struct offcpu_place *place, const struct mapping *mapping)
{
    const char *permissions = mapping->permissions;
    bool is_file = *mapping->path == '/' && strcmp(mapping->path, ANONYMOUS) != 0;
    if (permissions[2] != 'x' && (!is_file || permissions[3] != 'p'))
        return;
    binaries_hold(tasks->binaries, place->pid, mapping);
    describe_new_binaries(tasks);

    struct mapped_file file = {
        .start = mapping->start,
        .end = mapping->end,
        .offset = mapping->offset,
        .protection = (permissions[0] == 'r' ? PROT_READ : 0) | (permissions[1] == 'w' ? PROT_WRITE : 0) |
                      (permissions[2] == 'x' ? PROT_EXEC : 0),
        .flags = permissions[3] == 'p' ? MAP_PRIVATE : MAP_SHARED,
        .device = {(uint32_t)mapping->device[0], (uint32_t)mapping->device[1]},
        .inode = mapping->inode,
        .id.path = *mapping->path ? mapping->path : ANONYMOUS,
    };
    const struct binary *binary = mapping->inode ? binaries_find(tasks->binaries, mapping) : NULL;
    file.id.size = (uint8_t)build_id_to_bytes(binary ? &binary->id : &mapping->id, file.id.bytes);
    /* So that another machine can tell which one it needs. A 32-bit process has another. */
    if (strcmp(mapping->path, VDSO_NAME) == 0 && mapping->start > UINT32_MAX)
        file.id.size = (uint8_t)build_id_to_bytes(&tasks->vdso_id, file.id.bytes);
    write_mapping(tasks->writer, place, &file);
}

static void add_existing_mappings(struct tasks *tasks, const struct offcpu_place *place)
{
    char line[PATH_MAX + 128];
    /* By the thread, since the leader may have ended. */
    snprintf(line, sizeof(line), "/proc/%d/task/%d/maps", place->pid, place->tid);
    FILE *maps = fopen(line, "re");
    if (!maps)
        return;
    /* A binary's first mapping needs the build ID too, and comes before its code. */
    struct mapping mapping;
    while (fgets(line, sizeof(line), maps)) {
        if (parse_mapping(line, &mapping))
            binaries_hold(tasks->binaries, place->tid, &mapping);
    }
    rewind(maps);
    while (fgets(line, sizeof(line), maps)) {
        if (parse_mapping(line, &mapping))
            add_mapping(tasks, place, &mapping);
    }
    fclose(maps);
}

static void add_name(struct tasks *tasks, const struct offcpu_place *place, const char name[COMM_SIZE])
{
    char text[COMM_SIZE + 1] = "";
    memcpy(text, name, COMM_SIZE);
    write_name(tasks->writer, place, text, false);
}

static void take_thread(void *context, const struct offcpu_place *place, const char name[COMM_SIZE])
{
    struct tasks *tasks = context;
    if (has(&tasks->threads, place->tid))
        return;
    add_name(tasks, place, name);
    if (!has(&tasks->processes, place->pid))
        add_existing_mappings(tasks, place);
    add_thread(tasks, place);
}

static void take_parent(void *tasks, int32_t pid, int32_t parent_pid)
{
    write_task(((struct tasks *)tasks)->writer, &(struct offcpu_place){0, pid, pid, 0}, PERF_RECORD_FORK, parent_pid,
               parent_pid);
}

/* The CPU has its ring by now, so nothing falls between the two. */
static void read_mappings_again(struct tasks *tasks, const struct offcpu_place *place, bool is_exec)
{
    struct known_process *process = table_find(&tasks->processes, &(uint64_t){(uint32_t)place->pid});
    if (!process || (!is_exec && place->time < process->mappings_read_at))
        return;
    process->mappings_read_at = moment_now().ns[CLOCK_MONOTONIC];
    add_existing_mappings(tasks, place);
}

static void take_announcement(void *context, const struct offcpu_place *place, const struct entry *entry)
{
    struct tasks *tasks = context;
    int32_t other_pid = (int32_t)(entry->amounts.source >> 32);
    int32_t other_tid = (int32_t)entry->amounts.source;
    switch (entry->amounts.type) {
    case ENTRY_FORKED:
        add_thread(tasks, place);
        write_task(tasks->writer, place, PERF_RECORD_FORK, other_pid, other_tid);
        /* Readers give a new thread the name of its parent's leader. */
        if (other_tid != other_pid)
            add_name(tasks, place, entry->name);
        break;
    case ENTRY_JOINED:
        take_thread(tasks, place, entry->name);
        break;
    case ENTRY_EXECUTED:
        remove_thread(tasks, other_tid);
        add_thread(tasks, place);
        break;
    case ENTRY_ENDED:
        if (has(&tasks->threads, place->tid))
            write_task(tasks->writer, place, PERF_RECORD_EXIT, place->pid, place->pid);
        remove_thread(tasks, place->tid);
        break;
    case ENTRY_RENAMED:
        write_name(tasks->writer, place, entry->name, entry->amounts.source);
        read_mappings_again(tasks, place, entry->amounts.source);
        break;
    case ENTRY_UNWATCHED:
        read_mappings_again(tasks, place, false);
        break;
    default:
        remove_thread(tasks, place->tid);
        break;
    }
}

static void take_mapping(struct tasks *tasks, const struct offcpu_place *place, const struct perf_event_header *record)
{
    const struct mapping_body *body = (const struct mapping_body *)(record + 1);
    struct mapping mapping = {
        .start = body->start,
        .end = body->start + body->size,
        .offset = body->offset,
        .permissions = {body->protection & PROT_READ ? 'r' : '-', body->protection & PROT_WRITE ? 'w' : '-',
                        body->protection & PROT_EXEC ? 'x' : '-', body->flags & MAP_SHARED ? 's' : 'p'},
        .path = (const char *)(body + 1),
    };
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        build_id_from_bytes(&mapping.id, body->build_id, *body->build_id_size);
    } else {
        mapping.device[0] = body->device[0];
        mapping.device[1] = body->device[1];
        mapping.inode = body->inode;
    }
    add_mapping(tasks, place, &mapping);
}

static void take_record(void *context, const struct offcpu_place *place, const struct perf_event_header *record)
{
    struct tasks *tasks = context;
    const int32_t *ids = (const int32_t *)(record + 1);
    struct offcpu_place own = {place->time, ids[0], ids[1], place->cpu};
    if (record->type == PERF_RECORD_MMAP2 && has(&tasks->processes, own.pid)) {
        /* With -t, a thread that is no target may have mapped it. */
        own.tid = has(&tasks->threads, own.tid) ? own.tid : own.pid;
        take_mapping(tasks, &own, record);
    } else if (record->type == PERF_RECORD_COMM && has(&tasks->threads, own.tid)) {
        write_name(tasks->writer, &own, (const char *)(ids + 2), record->misc & PERF_RECORD_MISC_COMM_EXEC);
    } else if (record->type == PERF_RECORD_FORK) {
        /* The collector announces a target just after this. So even if an end was lost, no stranger inherits an id. */
        remove_thread(tasks, ids[2]);
    }
}

static void name_cgroup(struct tasks *tasks, uint64_t id, int32_t tid)
{
    struct known_cgroup *cgroup = TABLE_OBTAIN(&tasks->cgroups, struct known_cgroup, &id);
    if (!cgroup || cgroup->attempts >= MAX_CGROUP_ATTEMPTS)
        return;
    char path[PATH_MAX];
    cgroup->attempts++;
    if (!cgroup_path_of(tid, id, path))
        return;
    cgroup->attempts = MAX_CGROUP_ATTEMPTS;
    write_cgroup(tasks->writer, id, path);
}

static void take_sample(void *context, const struct own_sample *sample)
{
    struct tasks *tasks = context;
    if (sample->place.tid > 0)
        name_cgroup(tasks, sample->cgroup, sample->place.tid);
    write_own_sample(tasks->writer, sample);
}

static void take_tick(void *tasks, const struct offcpu_place *place, uint64_t period, const struct sample_stack *stack)
{
    write_clock_sample(((struct tasks *)tasks)->writer, place, period, stack);
}

static void take_loss(void *tasks, const struct offcpu_place *place, uint64_t count)
{
    write_loss(((struct tasks *)tasks)->writer, place, count);
}

struct transcript tasks_transcript(struct tasks *tasks)
{
    return (struct transcript){tasks,       take_sample,       take_tick,   take_loss,
                               take_thread, take_announcement, take_record, take_parent};
}
