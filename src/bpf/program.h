/* Loads the kernel's program and attaches it. Nothing is pinned, so all of it goes with our descriptors. */
#pragma once

#include "base/array.h"
#include "bpf/locks.h"
#include "os/errors.h"

#include <stdint.h>

struct program {
    struct collector_bpf *object;
    struct array links;
    unsigned cpu_count;
    struct cpu_state *cpus;
    struct entry *logs; /* LOG_SIZE for each CPU */
    bool has_wait_stacks;

    /* NULL without locks */
    struct lock_cpu *lock_cpus;
    const struct owner_stack *owner_stacks;
};

struct program_options {
    struct settings settings;
    struct lock_settings locks;
    struct lock_name lock_names[MAX_LOCK_FILTERS];
    size_t seed_count;
};

/* Whether the running kernel can tell the slab cache of an address. */
bool program_can_name_slab_caches(void);

/* The failure names the cause and the cure. The program has to be unloaded either way. */
bool program_load(struct program *program, const struct program_options *options, unsigned cpu_count,
                  struct failure *failure);
void program_unload(struct program *program);

/* These return false and set errno on failure. */
bool program_set_ring(const struct program *program, unsigned cpu, int event);
bool program_filter_clock(const struct program *program, int event);
struct bpf_link;
bool program_run_iterator(const struct bpf_link *link);
/* Finds the targets that exist already. `seeds` is an array of int. */
bool program_add_existing(const struct program *program, const struct array *seeds);

/* The functions that run the hooks. An unknown one is zeroed. */
void program_set_netfilter_code(const struct program *program, const struct address_range code[NETFILTER_RANGE_COUNT]);

/* These times should lie a little ahead. */
void program_start_at(const struct program *program, uint64_t time);
void program_cut_at(const struct program *program, uint64_t time);
void program_end_at(const struct program *program, uint64_t time);

/* What is under way at about one moment. A zeroed one is empty. */
struct snapshot {
    struct array threads;    /* of struct followed_thread */
    struct array lock_waits; /* of struct open_lock_wait, with their owners' stacks */
};

/* Returns false when out of memory. */
bool program_take_snapshot(const struct program *program, struct snapshot *snapshot);
void snapshot_deinit(struct snapshot *snapshot);

/* Since the start */
void program_count_lock_failures(const struct program *program, uint64_t failures[LOCK_FAILURE_COUNT]);
/* The other events for which the kernel did not run a program, because that was running already. */
uint64_t program_misses(const struct program *program);
