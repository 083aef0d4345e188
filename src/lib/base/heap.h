/* A priority queue of nodes that are embedded in their owners. It owns none of them. */
#pragma once

#include "base/array.h"

#include <stdbool.h>

struct heap_node {
    size_t position;
};

struct heap {
    struct array nodes;
    bool (*precedes)(const struct heap_node *first, const struct heap_node *second);
};

bool heap_push(struct heap *heap, struct heap_node *node);
/* NULL if the heap is empty. */
struct heap_node *heap_top(const struct heap *heap);
void heap_pop(struct heap *heap);
/* To be called after a node's priority has changed. */
void heap_reorder(struct heap *heap, struct heap_node *node);
