/* The lists of a report's JSON. Each is made item by item, so that a long one can be printed without being held. */
#pragma once

#include "output/formats.h"

#include <jansson.h>

struct item_sink {
    void *context;
    /* Takes over the item, which is NULL when out of memory. Returns false on failure. */
    bool (*take)(void *context, json_t *item);
    bool has_failed;
};

static inline void send_item(struct item_sink *sink, json_t *item)
{
    sink->has_failed |= !sink->take(sink->context, item);
}

struct report_list {
    const char *key;
    void (*send)(struct item_sink *sink, const struct page *page, const struct summary *summary);
};

/* In the order of the document. The last has no key. */
extern const struct report_list report_lists[];
