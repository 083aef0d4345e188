/* Loads the kernel's program and attaches it. Nothing is pinned, so all of it goes with our descriptors. */
#pragma once

#include "base/array.h"
#include "bpf/shared.h"
#include "os/errors.h"

#include <stdint.h>

struct program {
    struct collector_bpf *object;
    struct array links;
    unsigned cpu_count;
    struct cpu_state *cpus;
    struct entry *logs; /* LOG_SIZE for each CPU */
    bool has_wait_stacks;
};

/* The failure names the cause and the cure. The program has to be unloaded either way. */
bool program_load(struct program *program, const struct settings *settings, unsigned cpu_count, size_t seed_count,
                  struct failure *failure);
void program_unload(struct program *program);

/* These return false and set errno on failure. */
bool program_set_ring(const struct program *program, unsigned cpu, int event);
bool program_filter_clock(const struct program *program, int event);
/* Finds the targets that exist already. `seeds` is an array of int. */
bool program_add_existing(const struct program *program, const struct array *seeds);

/* The functions that run the hooks. An unknown one is zeroed. */
void program_set_netfilter_code(const struct program *program, const struct address_range code[NETFILTER_RANGE_COUNT]);

/* Both times should lie a little ahead. */
void program_start_at(const struct program *program, uint64_t time);
void program_end_at(const struct program *program, uint64_t time);

void program_visit_threads(const struct program *program, void (*visit)(void *context, const struct followed_thread *),
                           void *context);
/* The events for which the kernel did not run a program, because that was running already. */
uint64_t program_misses(const struct program *program);
