/* Collects the names of the addresses that a recording has, in the form that recordednames.h reads. */
#pragma once

#include "symbols/processes.h"

#define NAMES_FIRST_LINE "hotspot-softirq names 1\n"

/* A zeroed one is empty. */
struct names {
    struct array stored; /* zstd frames, as far as it has been flushed */
    struct array text;
    struct table generated; /* by process */
    bool out_of_memory;
};

void names_deinit(struct names *names);

/* Those of the stack that was unwound last. */
void names_add_stack(struct names *names, struct processes *processes, int32_t pid);
/* Some JITs write their map only as they end. */
void names_end_process(struct names *names, struct processes *processes, int32_t pid);
/* Takes text in the form of /proc/kallsyms. */
void names_add_kernel_symbols(struct names *names, const struct array *text);

/* Brings `stored` up to date. Returns false when memory has run out. */
bool names_flush(struct names *names, struct processes *processes);
