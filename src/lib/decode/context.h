/* What a sample's kernel stack says about the interrupt that it was taken in. It goes by function names. */
#pragma once

#include "model/span.h"

enum context_type {
    CONTEXT_THREAD,
    CONTEXT_SOFTIRQ,
    CONTEXT_HARDIRQ,
    CONTEXT_UNNAMED, /* there are kernel frames, but no symbols for them */
};

/* The name under which `record` stores a clock sample that has hit its own programs. */
#define PROFILER_FRAME "[profiler]"

#define UNKNOWN_VECTOR UINT64_MAX
/* Both handlers end in a tail call to one function, which then hides them. */
#define HI_OR_TASKLET 10

struct context {
    enum context_type type;
    bool is_in_perf; /* the time of recording another sample */

    /* CONTEXT_SOFTIRQ only */
    size_t inner_frames; /* those inside the kernel's loop over the vectors */
    uint64_t vector;
    enum softirq_origin origin;
};

/* Remembers what the function at each recent address stands for. A zeroed one is empty. */
struct frame_roles {
    bool is_enabled; /* not every host gives an address the same name in each record */
    struct frame_role {
        uint64_t address;
        uint8_t flags; /* 0 in an empty slot */
        uint8_t vector;
        enum softirq_origin origin;
    } slots[4096];
};

struct event;
struct context context_of(const struct event *sample);
struct rows;
/* Also tells HI from TASKLET: by the entry of the open softirq, which may be NULL, or by which of the two has a row. */
struct context context_of_tick(const struct event *tick, const struct rows *rows, const struct event *open_softirq);
/* NULL for UNKNOWN_VECTOR. */
const char *context_vector_name(uint64_t vector);
/* Whether a kernel function records a sample, or leads to a BPF program. */
bool is_profiler_code(const char *name);
/* Whether a kernel function only leads into an interrupt, or records it. */
bool is_interrupt_code(const char *name);
