/* Runs of bytes that leave in the order in which they came. A zeroed queue is empty. */
#pragma once

#include "base/array.h"

#include <stdbool.h>

struct queue {
    struct array bytes; /* each run follows its size */
    size_t first;
};

void queue_deinit(struct queue *queue);

/* Returns false when out of memory. */
bool queue_push(struct queue *queue, const void *bytes, size_t size);
/* Returns NULL if the queue is empty. The run is valid until the next push. */
void *queue_pop(struct queue *queue, size_t *size);
