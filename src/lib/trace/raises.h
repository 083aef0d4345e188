/*
 * Follows each softirq from its raise to its entry, for its latency and its origin.
 *
 * The latency runs from the first raise since the vector's previous entry on that CPU. A raise during a run belongs to
 * the next one.
 */
#pragma once

#include "base/table.h"
#include "decode/context.h"
#include "decode/event.h"

struct raises {
    struct table cpus;
    uint64_t last_loss; /* an ordinal */
    bool out_of_memory;
};

struct raise {
    bool is_known;
    uint64_t time;
    enum softirq_origin origin;
};

/* How much of a CPU's activity the recording shows. */
enum watch {
    WATCH_THREADS,
    WATCH_THREADS_AND_SWITCHES,
    WATCH_WHOLE_CPUS,
};

/* For a softirq's entry, returns the raise that it answers. */
struct raise raises_event(struct raises *raises, const struct event *event, enum watch watch);
