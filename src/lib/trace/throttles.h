/* How long the kernel stopped events from sampling. */
#pragma once

#include "decode/event.h"

struct throttles {
    struct table counters;
    struct table cpus;
    uint64_t clock_ns;
    uint64_t tracepoint_ns;
    /* Newer kernels throttle a whole group. A member that is sampled meanwhile shows that this kernel does not. */
    uint64_t group_ns;
    bool group_went_on;
};

int throttles_note(struct throttles *throttles, const struct catalog *catalog, const struct offcpu_place *place,
                   size_t event, uint64_t counter_id, bool is_throttled);
void throttles_event(struct throttles *throttles, const struct event *event);

/* For which interrupt or lock tracepoints were stopped. */
uint64_t throttles_tracepoint_ns(const struct throttles *throttles);
