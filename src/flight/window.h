/* Writes the time between two cuts of a history as the recording that `record` would have made of just that time. */
#pragma once

#include "flight/history.h"
#include "record/recordfile.h"

struct window {
    uint64_t from;
    uint64_t to;
    uint64_t wall_time;     /* at `from` */
    struct bytes snapshot;  /* a tape of what was open at `to` */
    struct text open_names; /* those since the newest segment */
};

struct window_totals {
    uint64_t softirq_ns;
    uint64_t machine_softirq_ns;
    bool is_lower_bound;
};

/*
 * The file is prepared, and this opens and saves it. The history is of no further use then. Returns false on failure,
 * and the file's writer says why.
 */
bool window_write(const struct window *window, struct history *history, struct record_file *file, const char *path,
                  struct window_totals *totals);
