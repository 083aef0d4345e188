/*
 * The table that a Go program's runtime has of its functions, from Go 1.18 on. It survives stripping, and gives both
 * the names and the sizes of the frames.
 */
#pragma once

#include "symbols/functions.h"
#include "symbols/rules.h"

/* A zeroed one is empty. */
struct go_table {
    int descriptor;
    bool has_start_lines; /* since Go 1.20 */
    uint8_t instruction_size;
    uint64_t text_start;
    /* Offsets in the file */
    uint64_t names;
    uint64_t frame_sizes;
    uint64_t descriptions;

    struct array index;
    struct table named;
};

/* It stays empty for any other program. The descriptor stays the caller's. */
void go_table_init(struct go_table *table, int descriptor);
void go_table_deinit(struct go_table *table);

/* NULL outside Go's code. `machine` may be NULL. */
struct function *go_table_describe(struct go_table *table, const struct architecture *machine, uint64_t address,
                                   struct whole_rule *rule);
