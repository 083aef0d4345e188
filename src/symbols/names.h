/* Collects the names of the addresses that a recording has, in the form that recordednames.h reads. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"
#include "base/table.h"

struct processes;

#define NAMES_FIRST_LINE "hotspot-softirq names 1\n"

/* A zeroed one is empty. */
struct names {
    struct array stored; /* zstd frames, as far as it has been flushed */
    struct array text;
    struct table generated; /* by process */
    struct table merged;
    uint32_t taken_parts;
    bool out_of_memory;
};

void names_deinit(struct names *names);

/* Those of the stack that was unwound last. */
void names_add_stack(struct names *names, struct processes *processes, int32_t pid);
/* Some JITs write their map only as they end. */
void names_end_process(struct names *names, struct processes *processes, int32_t pid);
/* Takes text in the form of /proc/kallsyms. */
void names_add_kernel_symbols(struct names *names, const struct array *text);

/* Looks again for those that a JIT's map has lacked. */
void names_find_awaited(struct names *names, struct processes *processes);

/* Brings `stored` up to date. Returns false when memory has run out. */
bool names_flush(struct names *names);

/*
 * In place of that: hands `text` over to the caller. The next part repeats what it needs, so any row of parts is whole.
 * A name that a JIT has yet to give is awaited for this many parts.
 */
struct array names_take_part(struct names *names, uint32_t kept_parts);
/* Adds what is new in a part of other names. */
void names_merge(struct names *names, struct text part);
