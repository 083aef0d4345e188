/* Tells which of a recording's events tick with time. */
#pragma once

#include <linux/perf_event.h>

enum clock_unit {
    CLOCK_UNIT_NONE,
    CLOCK_UNIT_NANOSECONDS,
    CLOCK_UNIT_CYCLES,
};

/* `cpu_id` is perf's, such as "GenuineIntel-6-8F-8". No text may be NULL. */
enum clock_unit clock_unit_of(const struct perf_event_attr *event, const char *name, const char *cpu_id,
                              const char *architecture);
