/* A growing array. A zeroed one is empty. Appending moves the items. */
#ifndef OFFCPU_BASE_ARRAY_H
#define OFFCPU_BASE_ARRAY_H

#include <stddef.h>

struct array {
    void *items;
    size_t count;
    size_t capacity;
};

void array_deinit(struct array *array);

/* Returns the new, zeroed item, or NULL when out of memory. */
void *array_append(struct array *array, size_t item_size);

#endif
