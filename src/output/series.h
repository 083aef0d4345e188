/* The page's timeline: each lane's parts and each port's requests, slice by slice. src/page/data.d.ts has the form. */
#pragma once

#include "output/lanes.h"

/* Those of one length that cover a report's time */
struct slices {
    unsigned shift;
    uint64_t first;
    size_t count;
};

struct slices slices_of(const struct summary *summary, unsigned shift);
/* Counted from the first. A time outside goes to the nearest. */
size_t slices_index(const struct slices *slices, uint64_t slice);
json_t *slices_object(const struct slices *slices, const struct summary *summary);

/* Sets the slices to the shortest that keep it small. NULL when out of memory. */
json_t *series_object(const struct summary *summary, const struct lanes *lanes, struct slices *slices);
