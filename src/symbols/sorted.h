/* Searches an array whose items start with a uint64_t, and are in its order. */
#pragma once

#include "base/array.h"

#include <stdint.h>
#include <string.h>

/* How many items have a key of at most this. */
static inline size_t array_count_up_to(const struct array *array, size_t item_size, uint64_t key)
{
    size_t low = 0;
    for (size_t high = array->count; low < high;) {
        size_t middle = (low + high) / 2;
        uint64_t found;
        memcpy(&found, (const char *)array->items + middle * item_size, sizeof(found));
        if (found <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* For array_sort() */
static inline int compare_keys(const void *first, const void *second)
{
    return COMPARE(*(const uint64_t *)first, *(const uint64_t *)second);
}
