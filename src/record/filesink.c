#include "record/filesink.h"

#include "record/cgroups.h"

#include <errno.h>

/* Each save writes all names again. This keeps that to 2 MB a second. */
#define NS_PER_SAVED_BYTE 500

struct known_cgroup {
    uint64_t id;
    unsigned attempts;
};

/* For the readers that look for build IDs only in the header. */
static void describe(struct file_sink *sink, const char *path, const struct build_id *id)
{
    struct file_build_id *listed =
        *id->text ? array_append(&sink->writer.description.build_ids, sizeof(*listed)) : NULL;
    if (listed) {
        listed->path = path;
        listed->size = (uint8_t)build_id_to_bytes(id, listed->bytes);
    }
}

static void take_mapping(void *context, const struct offcpu_place *place, const struct mapping *mapping)
{
    write_mapping(&((struct file_sink *)context)->writer, place, mapping);
}

static void take_thread(void *context, const struct offcpu_place *place, const char name[COMM_SIZE])
{
    char text[COMM_SIZE + 1] = "";
    memcpy(text, name, COMM_SIZE);
    write_name(&((struct file_sink *)context)->writer, place, text, false);
}

static void take_parent(void *context, int32_t pid, int32_t parent_pid)
{
    write_task(&((struct file_sink *)context)->writer, &(struct offcpu_place){0, pid, pid, 0}, PERF_RECORD_FORK,
               parent_pid, parent_pid);
}

static void take_announcement(void *context, const struct offcpu_place *place, const struct entry *entry)
{
    struct file_sink *sink = context;
    int32_t parent_pid = (int32_t)(entry->amounts.source >> 32);
    int32_t parent_tid = (int32_t)entry->amounts.source;
    if (entry->amounts.type == ENTRY_FORKED) {
        write_task(&sink->writer, place, PERF_RECORD_FORK, parent_pid, parent_tid);
        /* Readers give a new thread the name of its parent's leader. */
        if (parent_tid != parent_pid)
            take_thread(sink, place, entry->name);
    } else if (entry->amounts.type == ENTRY_ENDED) {
        write_task(&sink->writer, place, PERF_RECORD_EXIT, place->pid, place->pid);
    } else if (entry->amounts.type == ENTRY_RENAMED) {
        write_name(&sink->writer, place, entry->name, entry->amounts.source);
    }
}

static void take_record(void *context, const struct offcpu_place *place, const struct perf_event_header *header)
{
    struct file_sink *sink = context;
    struct stored_record record = take_stored_record((struct bytes[]){bytes_of(header, header->size)});
    if (record.type == PERF_RECORD_KSYMBOL)
        kernel_names_announce(&sink->kernel, &record, place->time);
    else if (bytes_take(&record.body, 2 * sizeof(int32_t)))
        write_name(&sink->writer, place, bytes_string(&record.body), record.misc & PERF_RECORD_MISC_COMM_EXEC);
}

static void name_cgroup(struct file_sink *sink, uint64_t id, int32_t tid)
{
    struct known_cgroup *cgroup = TABLE_OBTAIN(&sink->cgroups, struct known_cgroup, &id);
    if (!cgroup || cgroup->attempts >= MAX_CGROUP_ATTEMPTS)
        return;
    char path[PATH_MAX];
    cgroup->attempts++;
    if (!cgroup_path_of(tid, id, path))
        return;
    cgroup->attempts = MAX_CGROUP_ATTEMPTS;
    write_cgroup(&sink->writer, id, path);
}

static void take_sample(void *context, const struct own_sample *sample)
{
    struct file_sink *sink = context;
    const struct own_record *record = &sample->record;
    if (sample->place.tid > 0)
        name_cgroup(sink, sample->cgroup, sample->place.tid);
    kernel_names_add_frames(&sink->kernel, sample->stack.kernel_frames, sample->stack.kernel_frame_count,
                            sample->place.time);
    kernel_names_add_frames(&sink->kernel, (const uint64_t *)record->owner_stack, record->owner_stack_size / WORD_SIZE,
                            sample->place.time);
    write_own_sample(&sink->writer, sample);
}

static void take_tick(void *context, const struct offcpu_place *place, uint64_t period,
                      const struct sample_stack *stack)
{
    struct file_sink *sink = context;
    kernel_names_add_frames(&sink->kernel, stack->kernel_frames, stack->kernel_frame_count, place->time);
    write_clock_sample(&sink->writer, place, period, stack);
}

static void take_loss(void *context, const struct offcpu_place *place, uint64_t count)
{
    write_loss(&((struct file_sink *)context)->writer, place, count);
}

struct transcript file_sink_init(struct file_sink *sink, struct processes *processes)
{
    sink->writer.descriptor = -1;
    sink->tasks = (struct tasks){{sink, take_sample, take_tick, take_loss, take_thread, take_announcement, take_record,
                                  take_parent, take_mapping},
                                 processes,
                                 .names = &sink->names};
    sink->relay.next = tasks_transcript(&sink->tasks);
    return relay_transcript(&sink->relay);
}

bool file_sink_open(struct file_sink *sink, const char *path, const struct kernel_symbols *functions)
{
    struct file_description *description = &sink->writer.description;
    sink->kernel.symbols = functions;
    kernel_names_start(&sink->kernel, false);
    description->kernel_symbols = &sink->kernel.text;
    description->names = &sink->names.stored;
    describe(sink, KERNEL_NAME, (const struct build_id[]){kernel_build_id()});
    if (!writer_open(&sink->writer, path))
        return false;
    if (functions->text_start)
        write_kernel_mapping(&sink->writer, functions->text_start_name, functions->text_start, functions->text_end);
    return true;
}

bool file_sink_close(struct file_sink *sink)
{
    relay_close(&sink->relay);
    tasks_deinit(&sink->tasks);
    names_deinit(&sink->names);
    kernel_names_deinit(&sink->kernel);
    table_deinit(&sink->cgroups);
    array_deinit(&sink->writer.description.build_ids);
    return writer_close(&sink->writer);
}

static void end_round(void *context, uint64_t unused)
{
    (void)unused;
    writer_end_round(&((struct file_sink *)context)->writer);
}

void file_sink_end_round(struct file_sink *sink)
{
    relay_call(&sink->relay, end_round, sink, 0);
    relay_flush(&sink->relay);
}

static void save(void *context, uint64_t end)
{
    struct file_sink *sink = context;
    struct processes *processes = sink->tasks.processes;
    for (; sink->described_binaries < processes->binaries.all.count; sink->described_binaries++) {
        const struct binary *binary = binaries_at(&processes->binaries, sink->described_binaries);
        describe(sink, binary->path, &binary->id);
    }
    bool has_memory = names_flush(&sink->names, processes) && kernel_names_flush(&sink->kernel) &&
                      !processes->out_of_memory && !sink->tasks.out_of_memory;
    if (!has_memory && !sink->writer.error)
        sink->writer.error = ENOMEM;
    sink->writer.description.end = end;
    sink->has_failed = !writer_save(&sink->writer);
}

static void save_if_due(void *context, uint64_t end)
{
    const struct file_sink *sink = context;
    if (end - sink->writer.description.end >= sink->names.stored.count * NS_PER_SAVED_BYTE)
        save(context, end);
}

void file_sink_save(struct file_sink *sink, uint64_t end, bool is_last)
{
    relay_call(&sink->relay, is_last ? save : save_if_due, sink, end);
    relay_flush(&sink->relay);
}
