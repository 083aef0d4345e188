#include "base/heap.h"

static void put(struct heap_node **nodes, size_t position, struct heap_node *node)
{
    nodes[position] = node;
    node->position = position;
}

void heap_reorder(struct heap *heap, struct heap_node *node)
{
    struct heap_node **nodes = heap->nodes.items;
    size_t position = node->position;

    while (position > 0 && heap->precedes(node, nodes[(position - 1) / 2])) {
        put(nodes, position, nodes[(position - 1) / 2]);
        position = (position - 1) / 2;
    }
    for (size_t child = 2 * position + 1; child < heap->nodes.count; child = 2 * position + 1) {
        if (child + 1 < heap->nodes.count && heap->precedes(nodes[child + 1], nodes[child]))
            child++;
        if (!heap->precedes(nodes[child], node))
            break;
        put(nodes, position, nodes[child]);
        position = child;
    }
    put(nodes, position, node);
}

bool heap_push(struct heap *heap, struct heap_node *node)
{
    if (!array_append(&heap->nodes, sizeof(struct heap_node *)))
        return false;
    node->position = heap->nodes.count - 1;
    heap_reorder(heap, node);
    return true;
}

struct heap_node *heap_top(const struct heap *heap)
{
    return heap->nodes.count ? *(struct heap_node **)heap->nodes.items : NULL;
}

void heap_pop(struct heap *heap)
{
    struct heap_node *last = ((struct heap_node **)heap->nodes.items)[--heap->nodes.count];
    if (heap->nodes.count) {
        last->position = 0;
        heap_reorder(heap, last);
    }
}
