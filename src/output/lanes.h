/* The page's lanes: the threads and pools of the text report, and then one for all others. */
#pragma once

#include "output/threadlines.h"

#include <jansson.h>

#define NO_LANE SIZE_MAX

struct lanes {
    struct array lines; /* of struct thread_line */
    struct pool others;
    struct table by_thread;
};

/* Returns false when out of memory. They have to be deinitialized either way, and must not move. */
bool lanes_init(struct lanes *lanes, const struct page *page, const struct summary *summary);
void lanes_deinit(struct lanes *lanes);

/* NO_LANE for a thread that the report leaves out */
size_t lanes_find(const struct lanes *lanes, const struct thread *thread);
static inline const struct thread_line *lanes_at(const struct lanes *lanes, size_t lane)
{
    return array_at(&lanes->lines, lane, sizeof(struct thread_line));
}

/* NULL when out of memory */
json_t *lanes_value(const struct lanes *lanes, const struct summary *summary);
