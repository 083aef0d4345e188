/* Keeps a ring on each CPU as CPUs come and go, and runs the clocks. */
#pragma once

#include "bpf/bell.h"
#include "bpf/program.h"

/* Set the options but for the period, and zero the rest. */
struct rings {
    struct ring_options options;
    struct ring *by_cpu;
    unsigned count;
    struct bell bell;
    size_t size_limit; /* of one ring */
    bool are_small;
    bool misses_cpus;       /* one has been online that is not recorded */
    uint64_t failure_count; /* of connecting a CPU that came online */

    struct array isolated; /* a list of CPUs */
    uint64_t next_review;  /* of their clocks */
};

/* The size of each, where so many CPUs are recorded. */
size_t rings_share(unsigned cpu_count);

/* They have to be closed after a failure too. */
bool rings_open(struct rings *rings, const struct program *program, struct failure *failure);
void rings_close(struct rings *rings);

/* Call these often, the second only from the start on. */
void rings_follow_hotplug(struct rings *rings, const struct program *program);
void rings_follow_targets(struct rings *rings, const struct program *program, uint64_t now);
