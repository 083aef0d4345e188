/* Gives each distinct list of numbers an id. The empty list has the id 0. A zeroed pool is empty. */
#pragma once

#include "base/array.h"
#include "base/table.h"

#include <stdbool.h>
#include <stdint.h>

struct lists {
    struct table by_hash;
    struct array places; /* of each list in `bytes` */
    struct array bytes;
    bool out_of_memory;
};

void lists_deinit(struct lists *lists);

/* The numbers of one pool have one width. Returns 0 when out of memory. */
uint32_t lists_intern(struct lists *lists, const void *numbers, size_t count, size_t width);
/* Valid until the next list is added. */
const void *lists_at(const struct lists *lists, uint32_t id, size_t *count);
