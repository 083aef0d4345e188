/* Counts how often a tracepoint fires on the targets, whatever perf records of it. */
#pragma once

#include "record/targets.h"

#include <stdint.h>

struct counter {
    struct array descriptors;
};

/* Prints the error and returns false on failure. */
bool counter_open(struct counter *counter, unsigned long tracepoint, const struct targets *targets);
void counter_close(struct counter *counter);

uint64_t counter_read(const struct counter *counter);
