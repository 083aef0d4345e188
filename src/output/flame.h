/* The page's flame graph, with when each of its stacks had its time. src/page/data.d.ts has the form. */
#pragma once

#include "output/series.h"

/* Its slices are those of the timeline, or longer. NULL when out of memory. */
json_t *flame_object(const struct summary *summary, const struct lanes *lanes, size_t incident_count,
                     struct slices slices);
