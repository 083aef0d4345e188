/* The running kernel's functions, and which of them a recording has used. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* A zeroed one is empty, as it stays where the kernel hides its addresses. */
struct kernel_symbols {
    struct array all; /* by address */
    char *names;
    struct array used; /* of indices */
    uint64_t text_start;
    uint64_t text_end;
};

void kernel_symbols_load(struct kernel_symbols *symbols, const char *path);
void kernel_symbols_deinit(struct kernel_symbols *symbols);

/* Empty if there is none. */
const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address);
/* Both are 0 if there is no such function. */
void kernel_symbols_locate(const struct kernel_symbols *symbols, const char *name, uint64_t *start, uint64_t *end);
/* Returns false when out of memory. */
bool kernel_symbols_use(struct kernel_symbols *symbols, uint64_t address);
/* Those in use, in the form of /proc/kallsyms. */
void kernel_symbols_print(const struct kernel_symbols *symbols, FILE *out);
