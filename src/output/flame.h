/* The stacks of the wall time as a tree that fits into a page. */
#pragma once

#include "aggregate/results.h"

#include <jansson.h>

/* src/page/data.d.ts describes it. Returns NULL when out of memory. */
json_t *flame_object(const struct summary *summary);
