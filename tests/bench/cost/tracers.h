/* Switches running tracers on and off from outside. They need handover.c preloaded. Any failure ends the program. */
#pragma once

#include "base/array.h"

#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

struct hook {
    char tracepoint[64];
    int program;
    bool knows_tracepoint; /* the program was loaded for that one */
    int link;
};

/* A zeroed one has no hooks. */
struct tracer {
    const char *name;
    struct array pids;   /* of int */
    struct array hooks;  /* of struct hook */
    struct array events; /* of int: perf's */
};

/* Takes the hooks of a process over, and leaves the tracer off. */
void tracer_add_process(struct tracer *tracer, int pid);
/* Gives it a program that does nothing for each hook of the other. */
void tracer_imitate(struct tracer *tracer, const struct tracer *other);

/* While it is off, its processes are stopped too. */
void tracer_switch_on(struct tracer *tracer);
void tracer_switch_off(struct tracer *tracer);

/* Of its processes */
uint64_t tracer_cpu_ns(const struct tracer *tracer);
struct bpf_prog_info info_of_program(int program);
