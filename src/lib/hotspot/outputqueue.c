#include "hotspot/outputqueue.h"

#include <stdlib.h>

static enum item_type rank_of(const struct item *item)
{
    return item->type == ITEM_COUNT ? ITEM_KEPT : item->type;
}

static bool precedes(const struct heap_node *first_node, const struct heap_node *second_node)
{
    const struct item *first = (const struct item *)first_node;
    const struct item *second = (const struct item *)second_node;
    if (first->place.time != second->place.time)
        return first->place.time < second->place.time;
    if (rank_of(first) != rank_of(second))
        return rank_of(first) < rank_of(second);
    return first->serial < second->serial;
}

void output_queue_deinit(struct output_queue *queue)
{
    while (output_queue_first(queue))
        output_queue_remove_first(queue);
    array_deinit(&queue->items.nodes);
}

struct item *output_queue_add(struct output_queue *queue, const struct item *item)
{
    queue->items.precedes = precedes;
    struct item *copy = malloc(sizeof(*copy));
    if (copy) {
        *copy = *item;
        if (!copy->serial)
            copy->serial = ++queue->last_serial;
        if (heap_push(&queue->items, &copy->node))
            return copy;
    }
    free(copy);
    queue->out_of_memory = true;
    return NULL;
}

const struct item *output_queue_first(const struct output_queue *queue)
{
    return (const struct item *)heap_top(&queue->items);
}

void output_queue_remove_first(struct output_queue *queue)
{
    struct heap_node *first = heap_top(&queue->items);
    heap_pop(&queue->items);
    free(first);
}
