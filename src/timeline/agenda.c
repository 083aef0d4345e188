#include "timeline/agenda.h"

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

void agenda_init(struct agenda *agenda)
{
    *agenda = (struct agenda){.items.precedes = precedes};
}

void agenda_deinit(struct agenda *agenda)
{
    while (agenda_first(agenda))
        agenda_remove_first(agenda);
    heap_deinit(&agenda->items);
}

struct item *agenda_add(struct agenda *agenda, const struct item *item)
{
    struct item *copy = malloc(sizeof(*copy));
    if (copy) {
        *copy = *item;
        if (!copy->serial)
            copy->serial = ++agenda->last_serial;
        if (heap_push(&agenda->items, &copy->node))
            return copy;
    }
    free(copy);
    agenda->out_of_memory = true;
    return NULL;
}

const struct item *agenda_first(const struct agenda *agenda)
{
    return (const struct item *)heap_top(&agenda->items);
}

void agenda_remove_first(struct agenda *agenda)
{
    struct heap_node *first = heap_top(&agenda->items);
    heap_pop(&agenda->items);
    free(first);
}
