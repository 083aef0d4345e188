/* Shares softirq time out among the handlers that it was spent in. */
#pragma once

#include "model/source.h"
#include "model/span.h"

/* These return false when out of memory. The second appends a line for each handler of a softirq's line. */
bool handlers_add(struct table *shares, const struct span *span);
bool handlers_split(const struct table *shares, const struct coverage *coverage, const struct offcpu_line *whole,
                    struct array *lines);
