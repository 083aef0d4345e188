/*
 * A whole recording in memory: its records as they were read, and the host's messages for its samples.
 *
 * The two come at different moments, because the host orders and unwinds in between. Both keep their order at equal
 * times, so once both are sorted, they match one by one.
 */
#pragma once

#include "base/lists.h"
#include "offcpu.h"

/* Beside those of offcpu_record_type */
enum {
    HELD_THROTTLE = 64,
    HELD_UNTHROTTLE,
};

struct held {
    struct array records;
    struct array messages;
    struct array bytes; /* payloads, names and messages */
    struct lists kernel_stacks;
    struct lists stacks;
    bool out_of_memory;
};

/* What the host made of a sample */
struct held_sample {
    const int32_t *frames;
    size_t frame_count;
    const void *message;
    size_t message_size; /* 0 if it was not held */
};

void held_deinit(struct held *held);

/* A throttle is a record of one of the two types above, with its counter as the period. */
void held_add_record(struct held *held, int type, const struct offcpu_record *record);
void held_add_sample(struct held *held, uint64_t time, int32_t tid, const struct held_sample *sample);
bool held_ran_out_of_memory(const struct held *held);

/* Nothing may be added afterwards. */
void held_sort(struct held *held);
/* Fills `record`, and returns its type. */
int held_record_at(const struct held *held, size_t index, struct offcpu_record *record);
/* For samples in their order. `next` starts at 0. A sample without a message gets no frames. */
struct held_sample held_take_sample(const struct held *held, const struct offcpu_place *place, size_t *next);
