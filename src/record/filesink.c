#include "record/filesink.h"

/* Each save writes all names again. This keeps that to 2 MB a second. */
#define NS_PER_SAVED_BYTE 500

struct transcript file_sink_init(struct file_sink *sink, struct processes *processes)
{
    sink->tasks = (struct tasks){record_file_transcript(&sink->file), processes, .names = &sink->file.names};
    sink->relay.next = tasks_transcript(&sink->tasks);
    return relay_transcript(&sink->relay);
}

bool file_sink_close(struct file_sink *sink)
{
    relay_close(&sink->relay);
    tasks_deinit(&sink->tasks);
    return record_file_close(&sink->file);
}

static void end_round(void *context, uint64_t unused)
{
    (void)unused;
    writer_end_round(&((struct file_sink *)context)->file.writer);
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
        record_file_list_binary(&sink->file, binary->path, &binary->id);
    }
    names_find_awaited(&sink->file.names, processes);
    sink->has_failed = !record_file_save(&sink->file, end, !processes->out_of_memory && !sink->tasks.out_of_memory);
}

static void save_if_due(void *context, uint64_t end)
{
    const struct file_sink *sink = context;
    if (end - sink->file.writer.description.end >= sink->file.names.stored.count * NS_PER_SAVED_BYTE)
        save(context, end);
}

void file_sink_save(struct file_sink *sink, uint64_t end, bool is_last)
{
    relay_call(&sink->relay, is_last ? save : save_if_due, sink, end);
    relay_flush(&sink->relay);
}
