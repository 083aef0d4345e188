/* Gives a recording's records in the order of time. It holds two of perf's rounds, or all if the file has none. */
#pragma once

#include "perfdata/fields.h"

struct ordered_reader {
    void *context;
    /* Each returns false when out of memory. The first takes, at once, the records whose time does not matter. */
    bool (*take_early)(void *context, const struct stored_record *record);
    bool (*take)(void *context, const struct stored_record *record);
};

enum walk_end read_in_order(const struct recording *recording, const struct ordered_reader *reader);
