#include "hotspot/wire.h"

#include <endian.h>
#include <linux/perf_event.h>
#include <string.h>

/* Within a message, after its type byte */
#define TID_AT 5
#define TIME_AT 9
#define FRAME_COUNT_AT 21
#define FRAMES_AT 25
#define EVENT_NAME_AT 17

#define ID_SIZE sizeof(int32_t)
#define COST_SIZE (ID_SIZE + sizeof(uint64_t))

void wire_deinit(struct wire *wire)
{
    array_deinit(&wire->bytes);
}

static char *put32(char *at, uint32_t number)
{
    return mempcpy(at, &(uint32_t){htobe32(number)}, sizeof(number));
}

static char *put64(char *at, uint64_t number)
{
    return mempcpy(at, &(uint64_t){htobe64(number)}, sizeof(number));
}

/* Returns the room for `size` bytes behind the type, or NULL. */
static char *start(struct wire *wire, enum wire_type type, size_t size)
{
    wire->bytes.count = 0;
    char *at = array_extend(&wire->bytes, 1 + size, 1);
    wire->out_of_memory |= !at;
    if (at)
        *at++ = (char)type;
    return at;
}

/* hotspot uses the CPU as an index. */
static char *start_at(struct wire *wire, enum wire_type type, const struct offcpu_place *place, size_t size)
{
    char *at = start(wire, type, FRAME_COUNT_AT - 1 + size);
    if (!at)
        return NULL;
    at = put32(at, (uint32_t)place->pid);
    at = put32(at, (uint32_t)place->tid);
    at = put64(at, place->time);
    return put32(at, place->cpu == OFFCPU_UNKNOWN_CPU ? 0 : place->cpu);
}

void wire_sample(struct wire *wire, const struct offcpu_place *place, const struct wire_frames *parts,
                 size_t part_count, const struct wire_cost *cost)
{
    size_t frame_count = 0;
    for (size_t i = 0; i < part_count; i++)
        frame_count += parts[i].count;
    size_t cost_count = (size_t)cost->padding + 1;
    char *at = start_at(wire, WIRE_SAMPLE, place, (frame_count + 2) * ID_SIZE + 1 + cost_count * COST_SIZE);
    if (!at)
        return;

    at = put32(at, (uint32_t)frame_count);
    for (size_t i = 0; i < part_count; i++) {
        for (size_t depth = 0; depth < parts[i].count; depth++)
            at = put32(at, (uint32_t)parts[i].ids[depth]);
    }
    *at++ = 0; /* guessed frames */
    at = put32(at, (uint32_t)cost_count);
    for (size_t i = 0; i < cost_count; i++)
        at = put64(put32(at, (uint32_t)cost->event), i ? 0 : cost->cost);
}

void wire_switch(struct wire *wire, const struct offcpu_place *place, bool out)
{
    char *at = start_at(wire, WIRE_SWITCH, place, 1);
    if (at)
        *at = (char)out;
}

void wire_task(struct wire *wire, enum wire_type type, const struct offcpu_place *place, int32_t detail)
{
    bool has_detail = type != WIRE_THREAD_END;
    char *at = start_at(wire, type, place, has_detail ? ID_SIZE : 0);
    if (at && has_detail)
        put32(at, (uint32_t)detail);
}

void wire_event(struct wire *wire, int32_t id, int32_t name)
{
    char *at = start(wire, WIRE_EVENT, EVENT_NAME_AT + ID_SIZE + sizeof(uint64_t));
    if (!at)
        return;
    at = put32(at, (uint32_t)id);
    at = put32(at, PERF_TYPE_SOFTWARE);
    at = put64(at, PERF_COUNT_SW_DUMMY);
    at = put32(at, (uint32_t)name);
    /* Unless an event uses a frequency, hotspot replaces a cost of 0 by the period. */
    *at++ = true;
    put64(at, 0);
}

static uint32_t get32(const char *at)
{
    uint32_t number;
    memcpy(&number, at, sizeof(number));
    return be32toh(number);
}

bool wire_read_sample(const void *message, size_t size, struct wire_sample *sample, bool *out_of_memory)
{
    const char *bytes = message;
    size_t frame_count = size >= FRAMES_AT ? get32(bytes + FRAME_COUNT_AT) : 0;
    uint64_t costs_at = FRAMES_AT + (uint64_t)frame_count * ID_SIZE + 1;
    if (size < costs_at + ID_SIZE)
        return false;

    sample->frames.count = 0;
    int32_t *frames = array_extend(&sample->frames, frame_count, ID_SIZE);
    *out_of_memory |= !frames;
    for (size_t i = 0; frames && i < frame_count; i++)
        frames[i] = (int32_t)get32(bytes + FRAMES_AT + i * ID_SIZE);
    sample->tid = (int32_t)get32(bytes + TID_AT);
    sample->time = (uint64_t)get32(bytes + TIME_AT) << 32 | get32(bytes + TIME_AT + sizeof(uint32_t));
    bool has_one_cost = get32(bytes + costs_at) == 1 && size >= costs_at + ID_SIZE + COST_SIZE;
    sample->only_event = has_one_cost ? (int32_t)get32(bytes + costs_at + ID_SIZE) : -1;
    return true;
}

bool wire_rename_event(void *message, size_t size, int32_t name)
{
    if (size < EVENT_NAME_AT + ID_SIZE)
        return false;
    put32((char *)message + EVENT_NAME_AT, (uint32_t)name);
    return true;
}
