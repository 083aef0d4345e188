/* Loads the kernel's program and attaches it. Nothing is pinned, so all of it goes with our descriptors. */
#pragma once

#include "base/array.h"
#include "bpf/locks.h"
#include "bpf/logs.h"
#include "os/errors.h"

#include <stdint.h>

struct program {
    struct collector_bpf *object;
    struct array links;
    unsigned cpu_count; /* that the machine can ever have */
    struct cpu_state *cpus;
    struct logs logs;
    const struct open_wait *open_wait;
    bool has_wait_stacks;
    bool has_packet_hooks;
    bool has_requests;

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

/* The failure names the cause and the cure. The program has to be unloaded either way. */
bool program_load(struct program *program, const struct program_options *options, struct failure *failure);
void program_unload(struct program *program);

/* For SCOPE_CGROUP */
void program_set_cgroup(const struct program *program, uint64_t id);

/* These return false and set errno on failure. */
bool program_set_output(const struct program *program, unsigned cpu, unsigned size_class, int event);
bool program_set_clock(const struct program *program, int event);
struct bpf_link;
bool program_run_iterator(const struct bpf_link *link);
/* Finds the targets that exist already. `seeds` is an array of int. */
bool program_add_existing(const struct program *program, const struct array *seeds);

/* Call it often. Some hooks cost too much for the machines that do not need them: see origin.bpf.h. */
void program_attach_wanted_hooks(struct program *program);
/* Returns false if there has been news since the last call, which may not be final yet. */
bool program_begin_doze(const struct program *program);
void program_end_doze(const struct program *program);
/* This holds whatever the logs have lost. */
bool program_has_living_targets(const struct program *program);

/* Appends a struct address_range for each function of the programs, unless the kernel hides its addresses. */
void program_locate_code(const struct program *program, struct array *ranges);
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
    struct array connections;
};

/* Returns false when out of memory. */
bool program_take_snapshot(const struct program *program, struct snapshot *snapshot);
void snapshot_deinit(struct snapshot *snapshot);

/* Since the start */
void program_count_lock_failures(const struct program *program, uint64_t failures[LOCK_FAILURE_COUNT]);
/* The reads and sends for which the kernel did not run a program, because that was running already. */
uint64_t program_request_misses(const struct program *program);
/* The other such events */
uint64_t program_misses(const struct program *program);
