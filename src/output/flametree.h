/* The stacks of the page's flame graph in one tree, with a root for each lane. It is cut down to its widest frames. */
#pragma once

#include "output/lanes.h"

/* Time that ends in a frame, or in frames above it that are left out */
struct flame_end {
    uint32_t node;
    uint16_t part; /* of the wall time; or PART_COUNT plus the cause in an incident */
    bool is_merged;
    bool has_no_stack;
    uint32_t lane;
    uint32_t source; /* the number of its weight, or of its incident; 0 for what the weights leave */
    uint64_t ns;
};

/* A zeroed one is empty. */
struct flame_tree {
    struct call_tree tree;
    struct array ends;
    uint32_t *numbers; /* of each node, from 1; 0 unless it is kept. A parent's is lower. */
    bool out_of_memory;
};

/* With that many of the worst incidents. Returns false when out of memory. */
bool flame_tree_fill(struct flame_tree *flame, const struct summary *summary, const struct lanes *lanes,
                     size_t incident_count);
void flame_tree_deinit(struct flame_tree *flame);
