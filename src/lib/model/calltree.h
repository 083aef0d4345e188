/* Stacks that share their outer frames. A stack is the node of its innermost frame, and takes a few bytes of its own.
 */
#pragma once

#include "base/texts.h"

#define CALL_TREE_ROOT 0

struct call_node {
    uint32_t parent; /* it comes before its children */
    uint32_t name;
};

struct call_name {
    const char *text;
    uint64_t is_kernel;
};

/* A zeroed one has only the root. */
struct call_tree {
    struct array nodes; /* from node 1 on */
    struct array names;
    struct table name_numbers;
    struct texts texts;
    uint32_t *slots; /* the nodes, by a hash of their two numbers */
    size_t slot_count;
    bool out_of_memory;
};

void call_tree_deinit(struct call_tree *tree);

/* Finds or adds the child whose name has been built in `texts`. Returns the parent when out of memory. */
uint32_t call_tree_add_built(struct call_tree *tree, uint32_t parent, bool is_kernel);
/* Of a stack that was added, given as its names from the outermost, joined by ';'. Else as far as it was added. */
uint32_t call_tree_find(const struct call_tree *tree, const char *functions);

/* With the root */
static inline size_t call_tree_size(const struct call_tree *tree)
{
    return tree->nodes.count + 1;
}

/* These two are not for the root. */
static inline struct call_node call_tree_node(const struct call_tree *tree, uint32_t node)
{
    return ((const struct call_node *)tree->nodes.items)[node - 1];
}

static inline struct call_name call_tree_name(const struct call_tree *tree, uint32_t node)
{
    return ((const struct call_name *)tree->names.items)[call_tree_node(tree, node).name];
}
