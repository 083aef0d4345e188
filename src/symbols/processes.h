/*
 * The code of the recorded processes: who has mapped which binary where, and their JIT maps. It takes their changes in
 * the order of time, and unwinds their samples. One thread uses it at a time.
 */
#pragma once

#include "offcpuledger.h"
#include "symbols/binaries.h"
#include "symbols/jitmap.h"
#include "symbols/unwind.h"

struct process {
    uint64_t pid;
    int32_t parent_pid;
    bool has_generated_code;
    struct space space; /* its contents are binaries, or NULL for generated code */
    struct jit_map *jit_map;
    uint64_t map_refreshed_at;
};

/* Set the first five, and zero the rest. */
struct processes {
    struct search search;
    char architecture[16];
    bool keeps_history;
    uint64_t wall_start;  /* in nanoseconds since 1970, or 0 if unknown */
    uint64_t wall_offset; /* from the time of a record to that; likewise */

    struct binaries binaries;
    struct table by_pid;
    struct mapping latest_data; /* it can tell whose code a following anonymous mapping holds */
    size_t frames_until_check;
    bool out_of_memory;
    struct unwound unwound; /* the latest stack */
};

/* For a recording that starts now, on this machine */
void processes_init_live(struct processes *processes);
/* For a long one, during which the time of day can be set */
void processes_set_clock(struct processes *processes);
void processes_deinit(struct processes *processes);

/*
 * Returns the mapping as a file is to have it: with its binary's build ID, or else that binary's number as the
 * generation. Code that was moved to anonymous memory becomes a mapping of its binary. Time 0 is before the start.
 */
struct mapping processes_map(struct processes *processes, const struct mapping *mapping, uint64_t time);
/* The same result again, with history. */
struct mapping processes_identify(const struct processes *processes, const struct mapping *mapping, uint64_t time);
/* Only opens what a running process has mapped, for a recording that is read later. */
void processes_hold(struct processes *processes, const struct mapping *mapping);

/* A `parent_pid` of 0 is for an exec. */
void processes_start(struct processes *processes, int32_t pid, int32_t parent_pid, uint64_t time);
void processes_end(struct processes *processes, int32_t pid);
/* Closes the binaries that no process has mapped any more. */
void processes_sweep(struct processes *processes);

struct process *processes_find(const struct processes *processes, int32_t pid);
struct relatives processes_relatives(const struct processes *processes, int32_t pid);
/* It has been refreshed of late. NULL when out of memory. */
struct jit_map *processes_jit_map(struct processes *processes, int32_t pid);

/* Replaces the stack's user frames, which are valid until the next call, as is `unwound`. */
void processes_unwind(struct processes *processes, int32_t pid, uint64_t time, uint64_t register_mask,
                      struct sample_stack *stack);
/* Of the latest stack. The name of generated code is put into `room`. */
struct offcpu_frame processes_name_frame(struct processes *processes, int32_t pid, size_t index,
                                         char room[MAX_NAME_SIZE]);
