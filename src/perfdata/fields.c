#include "perfdata/fields.h"

/* Newer than some of the kernel headers that build this */
#define FORMAT_LOST (1U << 4)
#define BRANCH_COUNTERS (1U << 19)

static size_t word_count(uint64_t fields)
{
    return (size_t)__builtin_popcountll(fields);
}

static uint64_t word_if(struct bytes *body, uint64_t has_field)
{
    return has_field ? bytes_u64(body) : 0;
}

/* What the cursor has passed since `start`, which then moves up. */
static struct bytes passed(struct bytes *start, const struct bytes *body)
{
    return bytes_take_part(start, start->left - body->left);
}

/* All events of a file have their id in one place. */
static const struct stored_event *event_of_sample(const struct recording *recording, struct bytes body)
{
    uint64_t fields = recording_event(recording, 0)->attributes.sample_type;
    if (!(fields & PERF_SAMPLE_IDENTIFIER))
        bytes_take_items(&body,
                         word_count(fields & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)),
                         WORD_SIZE);
    return recording_event(recording, word_if(&body, fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)));
}

static void take_thread_and_time(struct bytes *body, uint64_t fields, struct offcpu_place *place)
{
    place->pid = fields & PERF_SAMPLE_TID ? (int32_t)bytes_u32(body) : 0;
    place->tid = fields & PERF_SAMPLE_TID ? (int32_t)bytes_u32(body) : 0;
    place->time = word_if(body, fields & PERF_SAMPLE_TIME);
}

static void take_cpu(struct bytes *body, uint64_t fields, struct offcpu_place *place)
{
    bytes_take_items(body, word_count(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)), WORD_SIZE);
    place->cpu = fields & PERF_SAMPLE_CPU ? bytes_u32(body) : OFFCPU_UNKNOWN_CPU;
    bytes_take(body, fields & PERF_SAMPLE_CPU ? sizeof(uint32_t) : 0);
}

static void skip_counters(struct bytes *body, uint64_t format)
{
    uint64_t count = format & PERF_FORMAT_GROUP ? bytes_u64(body) : 1;
    bytes_take_items(body, word_count(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)),
                     WORD_SIZE);
    bytes_take_items(body, count, (1 + word_count(format & (PERF_FORMAT_ID | FORMAT_LOST))) * WORD_SIZE);
}

static void skip_branches(struct bytes *body, uint64_t options)
{
    uint64_t count = bytes_u64(body);
    word_if(body, options & PERF_SAMPLE_BRANCH_HW_INDEX);
    bytes_take_items(body, count, sizeof(struct perf_branch_entry) + (options & BRANCH_COUNTERS ? WORD_SIZE : 0));
}

static void skip_registers(struct bytes *body, uint64_t has_field, uint64_t mask)
{
    if (word_if(body, has_field))
        bytes_take_items(body, word_count(mask), WORD_SIZE);
}

static void take_dump(struct bytes *body, struct stored_sample *sample)
{
    uint64_t size = bytes_u64(body);
    struct bytes room = bytes_take_part(body, size);
    uint64_t used_size = word_if(body, size);
    sample->dump = bytes_take_part(&room, used_size < size ? used_size : size);
    sample->is_dump_short = used_size && used_size < size;
}

bool read_sample(const struct recording *recording, const struct stored_record *record, struct stored_sample *sample)
{
    *sample = (struct stored_sample){.event = event_of_sample(recording, record->body)};
    if (!sample->event)
        return false;
    const struct perf_event_attr *event = &sample->event->attributes;
    const uint64_t fields = event->sample_type;
    struct bytes body = record->body;
    struct bytes start = body;

    word_if(&body, fields & PERF_SAMPLE_IDENTIFIER);
    sample->address = word_if(&body, fields & PERF_SAMPLE_IP);
    take_thread_and_time(&body, fields, &sample->place);
    word_if(&body, fields & PERF_SAMPLE_ADDR);
    take_cpu(&body, fields, &sample->place);
    sample->period = word_if(&body, fields & PERF_SAMPLE_PERIOD);
    if (fields & PERF_SAMPLE_READ)
        skip_counters(&body, event->read_format);
    sample->before_chain = passed(&start, &body);

    uint64_t frame_count = word_if(&body, fields & PERF_SAMPLE_CALLCHAIN);
    passed(&start, &body);
    bytes_take_items(&body, frame_count, WORD_SIZE);
    sample->chain = passed(&start, &body);

    if (fields & PERF_SAMPLE_RAW)
        sample->payload = bytes_take_part(&body, bytes_u32(&body));
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(&body, event->branch_sample_type);
    sample->before_registers = passed(&start, &body);

    skip_registers(&body, fields & PERF_SAMPLE_REGS_USER, event->sample_regs_user);
    sample->registers = passed(&start, &body);
    if (fields & PERF_SAMPLE_STACK_USER)
        take_dump(&body, sample);
    passed(&start, &body);

    word_if(&body, fields & PERF_SAMPLE_WEIGHT_TYPE);
    bytes_take_items(&body, word_count(fields & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)), WORD_SIZE);
    sample->after_dump = passed(&start, &body);
    skip_registers(&body, fields & PERF_SAMPLE_REGS_INTR, event->sample_regs_intr);
    sample->end = body;

    word_if(&body, fields & PERF_SAMPLE_PHYS_ADDR);
    sample->cgroup = word_if(&body, fields & PERF_SAMPLE_CGROUP);
    return !body.has_overrun;
}

static struct bytes last_words(struct bytes body, size_t count)
{
    bytes_take(&body, body.left - count * WORD_SIZE);
    return body;
}

bool read_place(const struct recording *recording, const struct stored_record *record, struct offcpu_place *place)
{
    *place = (struct offcpu_place){.cpu = OFFCPU_UNKNOWN_CPU};
    const struct stored_event *event = recording_event(recording, 0);
    uint64_t fields = event->attributes.sample_type;
    if (!event->attributes.sample_id_all)
        return true;
    if (fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) {
        size_t words_behind =
            fields & PERF_SAMPLE_IDENTIFIER ? 0 : word_count(fields & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
        struct bytes id = last_words(record->body, 1 + words_behind);
        if (!(event = recording_event(recording, bytes_u64(&id))))
            return false;
        fields = event->attributes.sample_type;
    }

    struct bytes end = last_words(
        record->body, word_count(fields & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                           PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)));
    take_thread_and_time(&end, fields, place);
    take_cpu(&end, fields, place);
    return !end.has_overrun;
}

size_t copy_chain_part(struct bytes chain, uint64_t context, uint64_t *frames, size_t max_count)
{
    while (chain.left && bytes_u64(&chain) != context)
        continue;
    size_t count = 0;
    while (chain.left && count < max_count && (frames[count] = bytes_u64(&chain)) < (uint64_t)PERF_CONTEXT_MAX)
        count++;
    return count;
}
