/* How long the kernel stopped events from sampling. */
#ifndef OFFCPU_TRACE_THROTTLES_H
#define OFFCPU_TRACE_THROTTLES_H

#include "decode/event.h"

struct throttles {
    struct table counters;
    struct table cpus;
    uint64_t clock_ns;
    uint64_t tracepoint_ns;
    /* Only newer kernels stop a whole group, so a sample from within such a time shows that this one does not. */
    uint64_t group_ns;
    bool group_went_on;
};

void throttles_init(struct throttles *throttles);
void throttles_deinit(struct throttles *throttles);

int throttles_note(struct throttles *throttles, const struct catalog *catalog, const struct offcpu_place *place,
                   size_t event, uint64_t counter_id, bool is_throttled);
void throttles_event(struct throttles *throttles, const struct event *event);

/* For which interrupt or lock tracepoints were stopped. */
uint64_t throttles_tracepoint_ns(const struct throttles *throttles);

#endif
