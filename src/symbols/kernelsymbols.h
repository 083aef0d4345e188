/* The kernel's functions or variables, from a list in the form of /proc/kallsyms. Any thread may read it. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

#define RUNNING_KALLSYMS "/proc/kallsyms"
/* In a list that a recording holds: code without a name starts here. */
#define NAMELESS_CODE "[unknown]"

/* A zeroed one is empty, as it stays where the kernel hides its addresses. */
struct kernel_symbols {
    struct array all; /* by address */
    char *names;
    uint64_t profiler_frame; /* an address with the name PROFILER_FRAME, or 0 */
    const char *text_start_name;
    uint64_t text_start;
    uint64_t text_end;
};

/* By the letters of /proc/kallsyms */
#define KERNEL_FUNCTIONS "tTwW"
#define KERNEL_VARIABLES "bBdD"

void kernel_symbols_load(struct kernel_symbols *symbols, const char *types);
void kernel_symbols_read(struct kernel_symbols *symbols, const char *path, const char *types);
void kernel_symbols_deinit(struct kernel_symbols *symbols);

struct symbol_range {
    uint64_t start;
    uint64_t end;
    size_t next; /* where a search by name goes on */
    bool is_in_module;
};

/*
 * The list has no sizes. A symbol of the kernel itself reaches up to the next, and a module's last to the end of its
 * page. A BPF program's covers only its first byte, since nameless code can follow it. Returns "" if none covers it.
 */
const char *kernel_symbols_cover(const struct kernel_symbols *symbols, uint64_t address, struct symbol_range *range);
/* The same. `offset` may be NULL. */
const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address, uint64_t *offset);
/* For struct offcpu_symbols */
const char *kernel_symbols_name(void *symbols, uint64_t address, uint64_t *offset);

/* Finds the next symbol of that name. Start with a zeroed range, which stays so if there is none. */
bool kernel_symbols_locate(const struct kernel_symbols *symbols, const char *name, struct symbol_range *range);
