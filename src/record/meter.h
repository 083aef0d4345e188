/* Counts how often a tracepoint fires on the targets, whatever perf records of it. */
#ifndef RECORD_METER_H
#define RECORD_METER_H

#include "record/targets.h"

#include <stdint.h>

struct meter {
    struct array descriptors;
};

/* Complains and returns false on failure. */
bool meter_open(struct meter *meter, unsigned long tracepoint, const struct targets *targets);
void meter_close(struct meter *meter);

uint64_t meter_read(const struct meter *meter);

#endif
