/* The range of --time. A time in UTC can be put on a recording's clock only once that recording is open. */
#pragma once

#include "os/errors.h"

#include <stdint.h>

struct given_time {
    enum time_form {
        TIME_ABSENT,
        TIME_ON_CLOCK, /* the recording's own */
        TIME_SINCE_1970,
        TIME_SINCE_MIDNIGHT,
    } form;
    uint64_t ns;
};

/* A zeroed one passes everything. */
struct time_range {
    struct given_time from;
    struct given_time to;
};

/* As in a query. */
struct time_window {
    uint64_t from;
    uint64_t to;
    bool is_from_utc;
};

/* Prints the error on failure. */
bool time_range_parse(struct time_range *range, const char *value);
bool time_range_resolve(const struct time_range *range, int descriptor, struct time_window *window,
                        struct failure *failure);

struct summary;
/* Only a recording that has been read knows its extent, and whether its time of day can be trusted. */
bool time_window_check(const struct time_window *window, const struct summary *summary, struct failure *failure);
