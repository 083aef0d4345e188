/* What this machine and its perf can record. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

struct system {
    const char *tracefs;
    bool has_cycles;
    bool has_zstd;
    bool has_synth_option;
    bool has_bpf_event_option;
    bool has_build_ids_in_mappings;
    bool shows_kernel_addresses;
};

/* Prints the cause and the cure, and returns false, if softirqs cannot be recorded. */
bool system_check(struct system *system, const char *perf, bool needs_permission);

/* `name` is such as "irq/softirq_entry". Returns 0 if the kernel has no such tracepoint. */
unsigned long system_tracepoint(const struct system *system, const char *name);

/* A number in /proc/sys/kernel, or 0. */
long system_setting(const char *name);

/* Returns a descriptor, or -1 and sets errno. */
int open_perf_event(struct perf_event_attr attributes, int tid, int cpu);

/* All CPUs' softirq time since the boot, by the kernel's own accounting. */
uint64_t machine_softirq_ns(void);
