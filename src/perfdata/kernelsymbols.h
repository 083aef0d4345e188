/* The running kernel's functions or variables, and which of them a recording has used. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* A zeroed one is empty, as it stays where the kernel hides its addresses. */
struct kernel_symbols {
    struct array all; /* by address */
    char *names;
    struct array used;       /* of indices */
    uint64_t profiler_frame; /* an address with the name PROFILER_FRAME, or 0 */
    const char *text_start_name;
    uint64_t text_start;
    uint64_t text_end;
};

/* By the letters of /proc/kallsyms */
#define KERNEL_FUNCTIONS "tTwW"
#define KERNEL_VARIABLES "bBdD"
void kernel_symbols_load(struct kernel_symbols *symbols, const char *types);
void kernel_symbols_deinit(struct kernel_symbols *symbols);

/* Empty if there is none. `offset` may be NULL. */
const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address, uint64_t *offset);

/* It reaches up to the next symbol. */
struct symbol_range {
    uint64_t start;
    uint64_t end;
    size_t next; /* where the search goes on */
};

/* Finds the next symbol of that name. Start with a zeroed range, which stays so if there is none. */
bool kernel_symbols_locate(const struct kernel_symbols *symbols, const char *name, struct symbol_range *range);
/* Returns false when out of memory. */
bool kernel_symbols_use(struct kernel_symbols *symbols, uint64_t address);
/* Those in use, in the form of /proc/kallsyms. */
void kernel_symbols_print(const struct kernel_symbols *symbols, FILE *out);
