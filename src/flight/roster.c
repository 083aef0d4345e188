#include "flight/roster.h"

#include <stdlib.h>

#define FEWEST_FILES_TO_SWEEP 256

struct listed_thread {
    uint64_t tid;
    int32_t pid;
    char name[COMM_SIZE];
};

struct listed_process {
    uint64_t pid;
    size_t thread_count;
    int32_t parent_pid;
    bool is_introduced;
    struct space space; /* its contents are mapped files, or NULL for generated code */
};

struct mapped_file {
    struct mapping mapping;
    bool is_in_use;
    char path[];
};

void roster_deinit(struct roster *roster)
{
    TABLE_FOR_EACH (struct listed_process, process, &roster->processes)
        space_deinit(&process->space);
    ARRAY_FOR_EACH (struct mapped_file *, file, &roster->files)
        free(*file);
    table_deinit(&roster->threads);
    table_deinit(&roster->processes);
    array_deinit(&roster->files);
}

static void *find(const struct table *table, int32_t id)
{
    return table_find(table, &(uint64_t){(uint32_t)id});
}

static void leave_process(struct roster *roster, int32_t pid)
{
    struct listed_process *process = find(&roster->processes, pid);
    if (!process || --process->thread_count)
        return;
    space_deinit(&process->space);
    table_remove(&roster->processes, &(uint64_t){(uint32_t)pid});
}

static void remove_thread(struct roster *roster, int32_t tid)
{
    const struct listed_thread *thread = find(&roster->threads, tid);
    if (thread)
        leave_process(roster, thread->pid);
    table_remove(&roster->threads, &(uint64_t){(uint32_t)tid});
}

static void take_thread(void *context, const struct offcpu_place *place, const char name[COMM_SIZE])
{
    struct roster *roster = context;
    struct listed_thread *thread =
        TABLE_OBTAIN(&roster->threads, struct listed_thread, &(uint64_t){(uint32_t)place->tid});
    struct listed_process *process =
        TABLE_OBTAIN(&roster->processes, struct listed_process, &(uint64_t){(uint32_t)place->pid});
    roster->out_of_memory |= !thread || !process;
    if (!thread || !process)
        return;
    process->thread_count++;
    if (thread->pid)
        leave_process(roster, thread->pid);
    thread->pid = place->pid;
    memcpy(thread->name, name, COMM_SIZE);
}

static void take_parent(void *context, int32_t pid, int32_t parent_pid)
{
    struct roster *roster = context;
    struct listed_process *process =
        TABLE_OBTAIN(&roster->processes, struct listed_process, &(uint64_t){(uint32_t)pid});
    roster->out_of_memory |= !process;
    if (process)
        process->parent_pid = parent_pid;
}

/* A `parent_pid` of 0 is for an exec. */
static void start_process(struct roster *roster, int32_t pid, int32_t parent_pid)
{
    struct listed_process *process = pid == parent_pid ? NULL : find(&roster->processes, pid);
    const struct listed_process *parent = find(&roster->processes, parent_pid);
    if (!process)
        return;
    process->parent_pid = parent_pid ? parent_pid : process->parent_pid;
    roster->out_of_memory |= !space_replace(&process->space, parent ? &parent->space : NULL, 0);
}

static void rename_thread(struct roster *roster, const struct offcpu_place *place, const char *name, bool is_exec)
{
    struct listed_thread *thread = find(&roster->threads, place->tid);
    if (!thread)
        return;
    memset(thread->name, 0, COMM_SIZE);
    memcpy(thread->name, name, strnlen(name, COMM_SIZE));
    if (is_exec)
        start_process(roster, place->pid, 0);
}

static void take_announcement(void *context, const struct offcpu_place *place, const struct entry *entry)
{
    struct roster *roster = context;
    const enum entry_type type = entry->amounts.type;
    if (type == ENTRY_FORKED || (type == ENTRY_EXECUTED && !find(&roster->threads, place->tid)))
        take_thread(roster, place, entry->name);
    if (type == ENTRY_FORKED)
        start_process(roster, place->pid, (int32_t)(entry->amounts.source >> 32));
    else if (type == ENTRY_EXECUTED && (int32_t)entry->amounts.source != place->tid)
        remove_thread(roster, (int32_t)entry->amounts.source);
    else if (type == ENTRY_ENDED || type == ENTRY_LEFT)
        remove_thread(roster, place->tid);
    else if (type == ENTRY_RENAMED)
        rename_thread(roster, place, entry->name, entry->amounts.source);
}

static void take_record(void *context, const struct offcpu_place *place, const struct perf_event_header *header)
{
    struct roster *roster = context;
    struct stored_record record = take_stored_record((struct bytes[]){bytes_of(header, header->size)});
    if (record.type == PERF_RECORD_KSYMBOL)
        kernel_names_announce(roster->kernel, &record, place->time);
    else if (bytes_take(&record.body, 2 * sizeof(int32_t)))
        rename_thread(roster, place, bytes_string(&record.body), record.misc & PERF_RECORD_MISC_COMM_EXEC);
}

static void sweep_files(struct roster *roster)
{
    TABLE_FOR_EACH (const struct listed_process, process, &roster->processes) {
        ARRAY_FOR_EACH (const struct region, region, &process->space.regions) {
            if (region->content)
                ((struct mapped_file *)region->content)->is_in_use = true;
        }
    }
    struct mapped_file **files = roster->files.items;
    size_t count = 0;
    for (size_t i = 0; i < roster->files.count; i++) {
        if (!files[i]->is_in_use) {
            free(files[i]);
            continue;
        }
        files[i]->is_in_use = false;
        files[count++] = files[i];
    }
    roster->swept_count = roster->files.count = count;
}

/* NULL when out of memory */
static struct mapped_file *add_file(struct roster *roster, const struct mapping *mapping)
{
    if (roster->files.count >= 2 * roster->swept_count + FEWEST_FILES_TO_SWEEP)
        sweep_files(roster);
    size_t size = strlen(mapping->path) + 1;
    struct mapped_file *file = malloc(sizeof(*file) + size);
    struct mapped_file **slot = file ? array_append(&roster->files, sizeof(struct mapped_file *)) : NULL;
    if (!slot) {
        free(file);
        return NULL;
    }
    *file = (struct mapped_file){.mapping = *mapping};
    file->mapping.path = memcpy(file->path, mapping->path, size);
    return *slot = file;
}

static void take_mapping(void *context, const struct offcpu_place *place, const struct mapping *mapping)
{
    struct roster *roster = context;
    struct listed_process *process = find(&roster->processes, place->pid);
    if (!process)
        return;
    bool has_file = strcmp(mapping->path, ANONYMOUS_NAME) != 0;
    struct mapped_file *file = has_file ? add_file(roster, mapping) : NULL;
    roster->out_of_memory |=
        (has_file && !file) ||
        !space_add(&process->space, &(struct region){mapping->start, mapping->end, mapping->offset, .content = file});
}

struct transcript roster_transcript(struct roster *roster)
{
    return (struct transcript){roster,      .take_thread = take_thread, take_announcement, take_record, take_parent,
                               take_mapping};
}

static void introduce_mappings(const struct listed_process *process, const struct offcpu_place *place,
                               const struct transcript *to)
{
    static const struct mapping generated = {
        .protection = PROT_READ | PROT_EXEC, .flags = MAP_PRIVATE, .path = ANONYMOUS_NAME};
    ARRAY_FOR_EACH (const struct region, region, &process->space.regions) {
        const struct mapped_file *file = region->content;
        struct mapping mapping = file ? file->mapping : generated;
        mapping.pid = place->pid;
        mapping.tid = place->tid;
        mapping.start = region->start;
        mapping.end = region->end;
        mapping.offset = region->offset;
        to->take_mapping(to->context, place, &mapping);
    }
}

void roster_introduce(const struct roster *roster, const struct transcript *to)
{
    /* As in snapshots.c: a parent comes before its child's name and mappings, and only one of the same name. */
    TABLE_FOR_EACH (struct listed_process, process, &roster->processes) {
        const struct listed_thread *leader = find(&roster->threads, (int32_t)process->pid);
        const struct listed_thread *parent = find(&roster->threads, process->parent_pid);
        if (leader && parent && strncmp(leader->name, parent->name, COMM_SIZE) == 0)
            to->take_parent(to->context, leader->pid, process->parent_pid);
        process->is_introduced = false;
    }
    TABLE_FOR_EACH (const struct listed_thread, thread, &roster->threads) {
        const struct offcpu_place place = {0, thread->pid, (int32_t)thread->tid, 0};
        struct listed_process *process = find(&roster->processes, thread->pid);
        to->take_thread(to->context, &place, thread->name);
        if (!process->is_introduced)
            introduce_mappings(process, &place, to);
        process->is_introduced = true;
    }
}
