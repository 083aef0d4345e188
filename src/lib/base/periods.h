/* Finds the items of an array that overlap a stretch of time. Each item starts with a struct period. */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct period {
    uint64_t start;
    uint64_t end;
    uint64_t reach; /* the latest end up to this item */
};

/* Sorts them by their starts, which the search needs. */
void periods_sort(struct array *items, size_t item_size);
/* The latest that overlaps, or the next earlier one than `later`. NULL if there is none. */
void *periods_find(const struct array *items, size_t item_size, uint64_t from, uint64_t to, const void *later);

#define PERIODS_FOR_EACH(type, name, items, from, to)                                                                  \
    for (__typeof__(type) *(name) = NULL; ((name) = periods_find(items, sizeof(type), from, to, name));)

static inline uint64_t period_overlap(const struct period *period, uint64_t from, uint64_t to)
{
    uint64_t start = period->start > from ? period->start : from;
    uint64_t end = period->end < to ? period->end : to;
    return end > start ? end - start : 0;
}
