#include "base/array.h"

#include <stdlib.h>
#include <string.h>

void array_deinit(struct array *array)
{
    free(array->items);
    *array = (struct array){0};
}

void *array_extend(struct array *array, size_t count, size_t item_size)
{
    if (!array->items || count > array->capacity - array->count) {
        size_t capacity = array->capacity ? 2 * array->capacity : 1;
        if (capacity < array->count + count)
            capacity = array->count + count;
        void *items = realloc(array->items, capacity * item_size);
        if (!items)
            return NULL;
        array->items = items;
        array->capacity = capacity;
    }
    array->count += count;
    return (char *)array->items + (array->count - count) * item_size;
}

void *array_append(struct array *array, size_t item_size)
{
    void *item = array_extend(array, 1, item_size);
    return item ? memset(item, 0, item_size) : NULL;
}

void array_sort(struct array *array, size_t item_size, int (*compare)(const void *first, const void *second))
{
    /* qsort() must not get a null pointer. */
    if (array->count)
        qsort(array->items, array->count, item_size, compare);
}
