/* The messages of hotspot's stream that all its releases lay out alike. Numbers are big-endian. */
#pragma once

#include "base/array.h"
#include "offcpu.h"

/* hotspot takes the stack of a wait from the latest sample of the event with this name. */
#define WIRE_WAIT_EVENT "sched:sched_switch"

enum wire_type {
    WIRE_THREAD_START = 0,
    WIRE_THREAD_END = 1,
    WIRE_COMMAND = 2,
    WIRE_LOST = 6,
    WIRE_EVENT = 11,
    WIRE_SWITCH = 12,
    WIRE_SAMPLE = 13,
    WIRE_TRACEPOINT_SAMPLE = 14,
};

/* The message that is being made. Each of the functions below starts it anew. */
struct wire {
    struct array bytes;
    bool out_of_memory;
};

void wire_deinit(struct wire *wire);

struct wire_frames {
    const int32_t *ids;
    size_t count;
};

struct wire_cost {
    int32_t event;
    uint64_t cost;
    uint32_t padding; /* as in offcpu_sample_top */
};

/* The stack is the parts in a row, innermost first. */
void wire_sample(struct wire *wire, const struct offcpu_place *place, const struct wire_frames *parts,
                 size_t part_count, const struct wire_cost *cost);
void wire_switch(struct wire *wire, const struct offcpu_place *place, bool out);
/* `detail` is the parent's pid of a start, or the string id of a command. */
void wire_task(struct wire *wire, enum wire_type type, const struct offcpu_place *place, int32_t detail);
/* Defines an event of ours. */
void wire_event(struct wire *wire, int32_t id, int32_t name);

/* Reading the host's messages. These return false for one that is too short. */

struct wire_sample {
    uint64_t time;
    int32_t tid;
    struct array frames; /* of int32_t; its memory is used again */
    int32_t only_event;  /* -1 if it has the costs of several */
};

bool wire_read_sample(const void *message, size_t size, struct wire_sample *sample, bool *out_of_memory);
bool wire_rename_event(void *message, size_t size, int32_t name);
