#include "hotspot/held.h"

#include <string.h>

/* What both arrays are sorted by. Each item takes at least one byte, so the offset tells their order of arrival. */
struct position {
    uint64_t time;
    size_t offset; /* in `bytes` */
};

struct held_record {
    struct position position;
    uint64_t number; /* the period, the lost records or the parent */
    int32_t pid;
    int32_t tid;
    uint32_t cpu;
    uint32_t event;
    uint32_t kernel_stack;
    uint16_t size; /* perf's records are shorter than 64 kB */
    uint8_t type;
};

struct held_message {
    struct position position;
    int32_t tid;
    uint32_t stack;
    size_t size;
};

void held_deinit(struct held *held)
{
    array_deinit(&held->records);
    array_deinit(&held->messages);
    array_deinit(&held->bytes);
    lists_deinit(&held->kernel_stacks);
    lists_deinit(&held->stacks);
}

/* The bytes get a terminator. */
static struct position add_bytes(struct held *held, uint64_t time, const void *bytes, size_t size)
{
    const struct position position = {time, held->bytes.count};
    char *copy = array_extend(&held->bytes, size + 1, 1);
    held->out_of_memory |= !copy;
    if (copy && size)
        memcpy(copy, bytes, size);
    if (copy)
        copy[size] = '\0';
    return position;
}

/* A LOST record stands before the record whose writing caused it. Older kernels give it the later time. */
static void keep_loss_ahead(struct held *held, uint64_t time)
{
    struct held_record *previous = array_at(&held->records, held->records.count - 1, sizeof(*previous));
    if (previous && previous->type == OFFCPU_LOST && time && time < previous->position.time)
        previous->position.time = time;
}

static uint64_t number_of(const struct offcpu_record *record)
{
    if (record->type == OFFCPU_FORK)
        return (uint32_t)record->parent;
    return record->type == OFFCPU_LOST ? record->lost : record->period;
}

void held_add_record(struct held *held, int type, const struct offcpu_record *record)
{
    keep_loss_ahead(held, record->place.time);
    struct held_record *copy = array_append(&held->records, sizeof(*copy));
    held->out_of_memory |= !copy;
    if (!copy)
        return;
    const void *bytes = record->comm ? record->comm : record->payload;
    size_t size = record->comm ? strlen(record->comm) : record->payload_size;
    if (size > UINT16_MAX)
        size = UINT16_MAX;
    *copy = (struct held_record){
        .position = add_bytes(held, record->place.time, bytes, size),
        .number = number_of(record),
        .pid = record->place.pid,
        .tid = record->place.tid,
        .cpu = record->place.cpu,
        .event = record->event < UINT32_MAX ? (uint32_t)record->event : UINT32_MAX,
        .kernel_stack =
            lists_intern(&held->kernel_stacks, record->kernel_frames, record->kernel_frame_count, sizeof(uint64_t)),
        .size = (uint16_t)size,
        .type = (uint8_t)type,
    };
}

void held_add_sample(struct held *held, uint64_t time, int32_t tid, const struct held_sample *sample)
{
    struct held_message *copy = array_append(&held->messages, sizeof(*copy));
    held->out_of_memory |= !copy;
    if (copy)
        *copy = (struct held_message){add_bytes(held, time, sample->message, sample->message_size), tid,
                                      lists_intern(&held->stacks, sample->frames, sample->frame_count, sizeof(int32_t)),
                                      sample->message_size};
}

bool held_ran_out_of_memory(const struct held *held)
{
    return held->out_of_memory || held->kernel_stacks.out_of_memory || held->stacks.out_of_memory;
}

static int compare_positions(const void *first_item, const void *second_item)
{
    const struct position *first = first_item;
    const struct position *second = second_item;
    return first->time != second->time ? COMPARE(first->time, second->time) : COMPARE(first->offset, second->offset);
}

void held_sort(struct held *held)
{
    array_sort(&held->records, sizeof(struct held_record), compare_positions);
    array_sort(&held->messages, sizeof(struct held_message), compare_positions);
}

int held_record_at(const struct held *held, size_t index, struct offcpu_record *record)
{
    const struct held_record *copy = (const struct held_record *)held->records.items + index;
    const char *bytes = (const char *)held->bytes.items + copy->position.offset;
    *record = (struct offcpu_record){
        .type = copy->type < HELD_THROTTLE ? copy->type : OFFCPU_SAMPLE,
        .place = {copy->position.time, copy->pid, copy->tid, copy->cpu},
        .event = copy->event,
    };
    if (record->type == OFFCPU_SAMPLE) {
        record->period = copy->number;
        record->payload = bytes;
        record->payload_size = copy->size;
        record->kernel_frames = lists_at(&held->kernel_stacks, copy->kernel_stack, &record->kernel_frame_count);
    }
    record->comm = record->type == OFFCPU_COMM ? bytes : NULL;
    record->lost = record->type == OFFCPU_LOST ? copy->number : 0;
    record->parent = record->type == OFFCPU_FORK ? (int32_t)copy->number : 0;
    return copy->type;
}

struct held_sample held_take_sample(const struct held *held, const struct offcpu_place *place, size_t *next)
{
    const struct held_message *message;
    while ((message = array_at(&held->messages, *next, sizeof(*message))) && message->position.time < place->time)
        ++*next;
    struct held_sample sample = {0};
    if (!message || message->position.time != place->time || message->tid != place->tid)
        return sample;
    ++*next;
    sample.frames = lists_at(&held->stacks, message->stack, &sample.frame_count);
    sample.message = (const char *)held->bytes.items + message->position.offset;
    sample.message_size = message->size;
    return sample;
}
