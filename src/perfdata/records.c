#include "perfdata/records.h"

#include <limits.h>
#include <string.h>

#define CLOCK_ID 1

struct ids {
    int32_t pid;
    int32_t tid;
};

/* Ends every record but a sample. */
struct record_end {
    struct ids ids;
    uint64_t time;
    uint32_t cpu[2];
    uint64_t event_id;
};

/* Pads to a whole number of words, and returns the position after them. */
static char *put(char *at, const void *bytes, size_t size)
{
    if (size)
        memcpy(at, bytes, size);
    memset(at + size, 0, round_to_words(size) - size);
    return at + round_to_words(size);
}

static char *put_word(char *at, uint64_t word)
{
    return put(at, &word, WORD_SIZE);
}

static char *put_chain_part(char *at, uint64_t context, const uint64_t *frames, size_t count)
{
    return count ? put(put_word(at, context), frames, count * WORD_SIZE) : at;
}

static size_t size_of_dump(const struct sample_stack *stack)
{
    return ((stack->register_count ? stack->register_count : 1) + 1) * WORD_SIZE +
           (stack->size ? round_to_words(stack->size) + WORD_SIZE : 0);
}

static char *put_dump(char *at, const struct sample_stack *stack)
{
    at = stack->register_count ? put(at, stack->registers, stack->register_count * WORD_SIZE)
                               : put_word(at, PERF_SAMPLE_REGS_ABI_NONE);
    at = put_word(at, round_to_words(stack->size));
    return stack->size ? put_word(put(at, stack->bytes, stack->size), stack->size) : at;
}

/* `raw` starts with its own size. */
static void write_sample(struct writer *writer, const struct offcpu_place *place, uint64_t event_id, uint64_t period,
                         uint64_t cgroup, const void *raw, size_t raw_size, const struct sample_stack *stack)
{
    size_t frame_count = stack->kernel_frame_count < MAX_KERNEL_FRAMES ? stack->kernel_frame_count : MAX_KERNEL_FRAMES;
    /* Readers would append the frames of a dump to those of the chain. */
    bool keeps_dump = writer->description.keeps_dumps;
    size_t user_count = keeps_dump ? 0 : stack->user_frame_count;
    struct {
        struct perf_event_header header;
        uint64_t event_id;
        uint64_t address;
        struct ids ids;
        uint64_t time;
        uint32_t cpu[2];
        uint64_t period;
        uint64_t chain_size;
    } start = {{PERF_RECORD_SAMPLE, stack->mode ? stack->mode : PERF_RECORD_MISC_USER, 0},
               event_id,
               stack->address,
               {place->pid, place->tid},
               place->time,
               {place->cpu},
               period,
               (frame_count ? frame_count + 1 : 0) + (user_count ? user_count + 1 : 0)};
    start.header.size = (uint16_t)(sizeof(start) + (start.chain_size + 1) * WORD_SIZE + raw_size +
                                   (keeps_dump ? size_of_dump(stack) : 0));

    char *at = put(writer_add(writer, start.header.size), &start, sizeof(start));
    at = put_chain_part(at, PERF_CONTEXT_KERNEL, stack->kernel_frames, frame_count);
    at = put_chain_part(at, PERF_CONTEXT_USER, stack->user_frames, user_count);
    at = put(at, raw, raw_size);
    put_word(keeps_dump ? put_dump(at, stack) : at, cgroup);
}

void write_clock_sample(struct writer *writer, const struct offcpu_place *place, uint64_t period,
                        const struct sample_stack *stack)
{
    write_sample(writer, place, CLOCK_ID, period, 0, (uint32_t[]){sizeof(uint32_t), 0}, WORD_SIZE, stack);
}

void write_own_sample(struct writer *writer, const struct own_sample *sample)
{
    struct {
        uint32_t size;
        unsigned char payload[OWN_MAX_PAYLOAD + sizeof(uint32_t)];
    } raw;
    size_t payload_size = own_encode(sample->event, sample->place.tid, &sample->record, raw.payload);
    size_t size = round_to_words(sizeof(raw.size) + payload_size);
    raw.size = (uint32_t)(size - sizeof(raw.size));
    memset(raw.payload + payload_size, 0, raw.size - payload_size);
    write_sample(writer, &sample->place, CLOCK_ID + 1 + sample->event, sample->period, sample->cgroup, &raw, size,
                 &sample->stack);
}

struct other_record {
    struct perf_event_header header;
    char rest[PATH_MAX + 128];
};

/* `text` may be NULL. */
static void build(struct other_record *record, uint32_t type, uint16_t misc, const struct offcpu_place *place,
                  const void *body, size_t size, const char *text)
{
    const struct record_end end = {{place->pid, place->tid}, place->time, {place->cpu}, CLOCK_ID};
    char *at = put(record->rest, body, size);
    if (text) {
        size_t length = strnlen(text, PATH_MAX - 1);
        memset(at, 0, round_to_words(length + 1));
        memcpy(at, text, length);
        at += round_to_words(length + 1);
    }
    at = put(at, &end, sizeof(end));
    record->header = (struct perf_event_header){type, misc, (uint16_t)(at - (char *)record)};
}

static void write_other(struct writer *writer, uint32_t type, uint16_t misc, const struct offcpu_place *place,
                        const void *body, size_t size, const char *text)
{
    struct other_record record;
    build(&record, type, misc, place, body, size, text);
    memcpy(writer_add(writer, record.header.size), &record, record.header.size);
}

/* Not compressed, since FILE.kallsyms is matched against it. The name ends in the symbol whose address is the offset.
 */
void write_kernel_mapping(struct writer *writer, const char *start_name, uint64_t start, uint64_t end)
{
    char name[PATH_MAX];
    snprintf(name, sizeof(name), KERNEL_NAME "%s", start_name);
    const struct {
        struct ids ids;
        uint64_t start;
        uint64_t size;
        uint64_t offset;
    } body = {{-1, 0}, start, end - start, start};
    struct other_record record;
    build(&record, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, &(struct offcpu_place){0}, &body, sizeof(body), name);
    writer_add_uncompressed(writer, &record.header);
}

void write_mapping(struct writer *writer, const struct offcpu_place *place, const struct mapping *mapping)
{
    uint16_t misc = PERF_RECORD_MISC_USER;
    const struct mapping_body body = encode_mapping(mapping, &misc);
    write_other(writer, PERF_RECORD_MMAP2, misc, place, &body, sizeof(body), mapping->path);
}

void write_name(struct writer *writer, const struct offcpu_place *place, const char *name, bool is_exec)
{
    write_other(writer, PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0, place,
                &(struct ids){place->pid, place->tid}, sizeof(struct ids), name);
}

void write_task(struct writer *writer, const struct offcpu_place *place, uint32_t type, int32_t parent_pid,
                int32_t parent_tid)
{
    const struct {
        int32_t ids[4];
        uint64_t time;
    } body = {{place->pid, parent_pid, place->tid, parent_tid}, place->time};
    /* With this flag, perf does not copy the parent's mappings: one that existed at the start lists its own. */
    write_other(writer, type, place->time ? 0 : PERF_RECORD_MISC_FORK_EXEC, place, &body, sizeof(body), NULL);
}

void write_cgroup(struct writer *writer, uint64_t id, const char *path)
{
    write_other(writer, PERF_RECORD_CGROUP, 0, &(struct offcpu_place){0}, &id, sizeof(id), path);
}

void write_loss(struct writer *writer, const struct offcpu_place *place, uint64_t count)
{
    write_other(writer, PERF_RECORD_LOST, 0, place, (uint64_t[]){CLOCK_ID, count}, 2 * WORD_SIZE, NULL);
}
