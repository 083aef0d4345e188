/* Runs the kernel's program, and merges the logs and the rings of all CPUs into one sequence in time order. */
#pragma once

#include "bpf/ringreader.h"
#include "bpf/rings.h"
#include "bpf/stackrate.h"
#include "bpf/timeorder.h"

struct collector_options {
    struct program_options program;
    const struct array *cpus; /* of int; empty for all */
    uint64_t frequency;
    uint32_t stack_size;
};

struct collector {
    struct program program;
    struct rings rings;
    struct drained_cpu *drained;
    struct stack_rate stack_rate;
    struct time_order order;
    struct record_room *room;
    uint64_t horizon; /* all that is older has been passed on */

    /* At the latest drain */
    bool is_pressed;
    bool is_calm; /* there were only a few sums and samples */
};

/* It has an entry, a sample or another record. It is valid only during the call that passes it. */
struct collected {
    const struct entry *entry;
    const struct ring_sample *sample;
    const struct perf_event_header *record;
    uint64_t time;
    uint32_t cpu;
    const struct lock_details *lock; /* of an ENTRY_LOCK */
};

/* Nothing is collected before program_start_at(). The collector has to be closed after a failure too. */
bool collector_open(struct collector *collector, const struct collector_options *options, struct failure *failure);
/* The part of that which needs no kernel, for a program that is set up. Returns false when out of memory. */
bool collector_prepare(struct collector *collector);
void collector_close(struct collector *collector);

/* The earliest moment at which a drain passes this time */
uint64_t collector_final_at(uint64_t time);
/* Passes on what is final at the time `now`, which must not lie ahead. Returns false when out of memory. */
bool collector_drain(struct collector *collector, uint64_t now, void (*take)(void *context, const struct collected *),
                     void *context);

/* Whether the pool, a log or a ring is half full. */
bool collector_is_pressed(const struct collector *collector);
