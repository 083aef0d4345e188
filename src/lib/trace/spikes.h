/* Decides how long a stall has to be to stand out, so that hotspot's timeline gets few enough marks to find it. */
#pragma once

#include "base/statistics.h"
#include "model/span.h"

/* A zeroed one is empty. */
struct spikes {
    uint64_t counts[STALL_CLASS_COUNT][OFFCPU_HISTOGRAM_SIZE]; /* by the number of bits in the length */
};

static inline void spikes_count(struct spikes *spikes, size_t stall_class, uint64_t ns)
{
    spikes->counts[stall_class][bit_count(ns)]++;
}

uint64_t spikes_threshold_ns(const struct spikes *spikes, size_t stall_class, uint64_t recording_ns);
