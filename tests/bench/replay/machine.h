/*
 * Stands in for the kernel on a machine whose CPUs are all busy. It fills a collector's logs and rings by the same pool
 * and the same choice of dumps as the kernel's program. Each sampler draws what its budget allows.
 */
#pragma once

#include "bpf/collector.h"
#include "stacks.h"

#define NET_RX 3
#define KERNEL_FRAME_COUNT 16

/* Set the first four, and zero the rest. */
struct machine {
    struct collector *collector; /* a zeroed one */
    unsigned cpu_count;
    unsigned threads_per_cpu;
    uint64_t kernel_frames[KERNEL_FRAME_COUNT];

    struct taken_stack *stacks;
    struct busy_cpu *cpus;

    /* What has happened */
    uint64_t softirq_count;
    uint64_t softirq_ns;
    uint64_t sum_count;
    uint64_t drawn_count;
    uint64_t tick_count;
    uint64_t dump_bytes;
};

/* Exits when out of memory. */
void machine_init(struct machine *machine, const struct ring_options *options);
/* The threads are those of this process, with made-up ids. */
int32_t machine_tid(const struct machine *machine, unsigned cpu, unsigned thread);
void machine_run_window(struct machine *machine, uint64_t start);
