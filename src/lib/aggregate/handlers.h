/* Shares softirq time out among the handlers that it was spent in. */
#ifndef OFFCPU_AGGREGATE_HANDLERS_H
#define OFFCPU_AGGREGATE_HANDLERS_H

#include "model/source.h"
#include "model/span.h"

struct handlers {
    struct table shares;
};

void handlers_init(struct handlers *handlers);
void handlers_deinit(struct handlers *handlers);

/* These return false when out of memory. The second appends a line for each handler of a softirq's line. */
bool handlers_add(struct handlers *handlers, const struct span *span);
bool handlers_split(const struct handlers *handlers, const struct coverage *coverage, const struct offcpu_line *whole,
                    struct array *lines);

#endif
