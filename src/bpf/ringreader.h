/* Reads a ring's records: first their times, and once those of all rings are in order, the rest. */
#pragma once

#include "bpf/dumps.h"
#include "bpf/ring.h"
#include "perfdata/samplestack.h"

/* Passes over the next record if it is older than `limit`. It can be read at `position` until ring_release(). */
bool ring_next_before(struct ring *ring, uint64_t limit, uint64_t *position, uint64_t *time);

struct ring_sample {
    int32_t pid;
    int32_t tid;
    struct sample_stack stack;
    const void *payload; /* not aligned */
    size_t payload_size;
    uint32_t ticks; /* that it stands for; 0 unless it is the clock's */
};

/* For a record that lies across a ring's end */
struct record_room {
    uint64_t words[(1 << 16) / sizeof(uint64_t)];
};

/* Returns NULL for a sample, and sets `sample` instead. Either can point into `room`. */
const struct perf_event_header *ring_read(struct ring *ring, uint64_t position, struct record_room *room,
                                          struct ring_sample *sample);
void ring_release(struct ring *ring, struct ring_use *use);
