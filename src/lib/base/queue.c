#include "base/queue.h"

#include <string.h>

void queue_deinit(struct queue *queue)
{
    array_deinit(&queue->bytes);
}

bool queue_push(struct queue *queue, const void *bytes, size_t size)
{
    /* No more bytes move than have left since the last time. */
    if (queue->first > queue->bytes.count / 2) {
        queue->bytes.count -= queue->first;
        memmove(queue->bytes.items, (char *)queue->bytes.items + queue->first, queue->bytes.count);
        queue->first = 0;
    }
    char *at = array_extend(&queue->bytes, sizeof(size) + size, 1);
    if (at)
        at = mempcpy(at, &size, sizeof(size));
    if (at && size)
        memcpy(at, bytes, size);
    return at;
}

void *queue_pop(struct queue *queue, size_t *size)
{
    char *at = array_at(&queue->bytes, queue->first, 1);
    *size = 0;
    if (!at)
        return NULL;
    memcpy(size, at, sizeof(*size));
    queue->first += sizeof(*size) + *size;
    return at + sizeof(*size);
}
