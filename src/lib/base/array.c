#include "base/array.h"

#include <stdlib.h>
#include <string.h>

void array_deinit(struct array *array)
{
    free(array->items);
    *array = (struct array){0};
}

void *array_append(struct array *array, size_t item_size)
{
    if (array->count == array->capacity) {
        size_t capacity = array->capacity ? 2 * array->capacity : 4;
        void *items = realloc(array->items, capacity * item_size);
        if (!items)
            return NULL;
        array->items = items;
        array->capacity = capacity;
    }
    return memset((char *)array->items + array->count++ * item_size, 0, item_size);
}

void array_sort(struct array *array, size_t item_size, int (*compare)(const void *first, const void *second))
{
    /* qsort() must not get a null pointer. */
    if (array->count)
        qsort(array->items, array->count, item_size, compare);
}
