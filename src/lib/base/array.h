/* A growing array. A zeroed one is empty. Appending moves the items. */
#pragma once

#include <stddef.h>

struct array {
    void *items;
    size_t count;
    size_t capacity;
};

void array_deinit(struct array *array);

/* Returns the new, zeroed item, or NULL when out of memory. */
void *array_append(struct array *array, size_t item_size);
/* Adds that many items, which are not cleared. Returns the first, or NULL when out of memory. */
void *array_extend(struct array *array, size_t count, size_t item_size);

void array_sort(struct array *array, size_t item_size, int (*compare)(const void *first, const void *second));

/* NULL past the end. */
static inline void *array_at(const struct array *array, size_t index, size_t item_size)
{
    return index < array->count ? (char *)array->items + index * item_size : NULL;
}

#define ARRAY_FOR_EACH(type, name, array)                                                                              \
    for (__typeof__(type) *(name) = array_at(array, 0, sizeof(type)); name;                                            \
         (name) = array_at(array, (size_t)((name) - (__typeof__(name))(array)->items) + 1, sizeof(type)))

/* For qsort(). */
#define COMPARE(first, second) (((first) > (second)) - ((first) < (second)))
