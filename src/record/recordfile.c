#include "record/recordfile.h"

#include "symbols/elffile.h"

#include <errno.h>

static void take_mapping(void *context, const struct offcpu_place *place, const struct mapping *mapping)
{
    write_mapping(&((struct record_file *)context)->writer, place, mapping);
}

static void take_thread(void *context, const struct offcpu_place *place, const char name[COMM_SIZE])
{
    char text[COMM_SIZE + 1] = "";
    memcpy(text, name, COMM_SIZE);
    write_name(&((struct record_file *)context)->writer, place, text, false);
}

static void take_parent(void *context, int32_t pid, int32_t parent_pid)
{
    write_task(&((struct record_file *)context)->writer, &(struct offcpu_place){0, pid, pid, 0}, PERF_RECORD_FORK,
               parent_pid, parent_pid);
}

static void take_announcement(void *context, const struct offcpu_place *place, const struct entry *entry)
{
    struct record_file *file = context;
    int32_t parent_pid = (int32_t)(entry->amounts.source >> 32);
    int32_t parent_tid = (int32_t)entry->amounts.source;
    if (entry->amounts.type == ENTRY_FORKED) {
        write_task(&file->writer, place, PERF_RECORD_FORK, parent_pid, parent_tid);
        /* Readers give a new thread the name of its parent's leader. */
        if (parent_tid != parent_pid)
            take_thread(file, place, entry->name);
    } else if (entry->amounts.type == ENTRY_ENDED) {
        write_task(&file->writer, place, PERF_RECORD_EXIT, place->pid, place->pid);
    } else if (entry->amounts.type == ENTRY_RENAMED) {
        write_name(&file->writer, place, entry->name, entry->amounts.source);
    }
}

static void take_record(void *context, const struct offcpu_place *place, const struct perf_event_header *header)
{
    struct record_file *file = context;
    struct stored_record record = take_stored_record((struct bytes[]){bytes_of(header, header->size)});
    if (record.type == PERF_RECORD_KSYMBOL)
        kernel_names_announce(&file->kernel, &record, place->time);
    else if (bytes_take(&record.body, 2 * sizeof(int32_t)))
        write_name(&file->writer, place, bytes_string(&record.body), record.misc & PERF_RECORD_MISC_COMM_EXEC);
}

static void take_cgroup(void *context, uint64_t id, const char *path)
{
    write_cgroup(&((struct record_file *)context)->writer, id, path);
}

static void take_sample(void *context, const struct own_sample *sample)
{
    struct record_file *file = context;
    const struct own_record *record = &sample->record;
    kernel_names_add_frames(&file->kernel, sample->stack.kernel_frames, sample->stack.kernel_frame_count,
                            sample->place.time);
    kernel_names_add_frames(&file->kernel, (const uint64_t *)record->owner_stack, record->owner_stack_size / WORD_SIZE,
                            sample->place.time);
    write_own_sample(&file->writer, sample);
}

static void take_tick(void *context, const struct offcpu_place *place, uint64_t period,
                      const struct sample_stack *stack)
{
    struct record_file *file = context;
    kernel_names_add_frames(&file->kernel, stack->kernel_frames, stack->kernel_frame_count, place->time);
    write_clock_sample(&file->writer, place, period, stack);
}

static void take_loss(void *context, const struct offcpu_place *place, uint64_t count)
{
    write_loss(&((struct record_file *)context)->writer, place, count);
}

struct transcript record_file_transcript(struct record_file *file)
{
    file->writer.descriptor = -1;
    return (struct transcript){file,         take_sample,
                               take_tick,    take_loss,
                               take_thread,  take_announcement,
                               take_record,  take_parent,
                               take_mapping, .take_cgroup = take_cgroup};
}

void record_file_prepare(struct record_file *file, const struct collection *collection)
{
    const struct request *request = collection->request;
    file->writer.description = (struct file_description){ring_clock_event(&collection->collector.rings.options),
                                                         own_event_count(request->locks.is_wanted),
                                                         request->command_line,
                                                         request->keeps_dumps,
                                                         &file->kernel.text,
                                                         .names = &file->names.stored};
    file->kernel.symbols = &collection->functions;
    kernel_names_start(&file->kernel, false);
    record_file_list_binary(file, KERNEL_NAME, (const struct build_id[]){kernel_build_id()});
}

bool record_file_open(struct record_file *file, const char *path)
{
    const struct kernel_symbols *functions = file->kernel.symbols;
    if (!writer_open(&file->writer, path))
        return false;
    if (functions->text_start)
        write_kernel_mapping(&file->writer, functions->text_start_name, functions->text_start, functions->text_end);
    return true;
}

void record_file_list_binary(struct record_file *file, const char *path, const struct build_id *id)
{
    struct file_build_id *listed =
        *id->text ? array_append(&file->writer.description.build_ids, sizeof(*listed)) : NULL;
    if (listed) {
        listed->path = path;
        listed->size = (uint8_t)build_id_to_bytes(id, listed->bytes);
    }
}

bool record_file_save(struct record_file *file, uint64_t end, bool is_whole)
{
    if (!(is_whole && names_flush(&file->names) && kernel_names_flush(&file->kernel)) && !file->writer.error)
        file->writer.error = ENOMEM;
    file->writer.description.end = end;
    return writer_save(&file->writer);
}

bool record_file_close(struct record_file *file)
{
    names_deinit(&file->names);
    kernel_names_deinit(&file->kernel);
    array_deinit(&file->writer.description.build_ids);
    return writer_close(&file->writer);
}
