/* The machine's clocks. */
#pragma once

#include <stdint.h>
#include <time.h>

/* One moment on every clock that perf can be told to use. It is 0 on those that the machine lacks. */
struct moment {
    uint64_t ns[CLOCK_TAI + 1];
};

struct moment moment_now(void);

/* CLOCK_MONOTONIC as we read it, and how far our time namespace has moved it from that of the records. */
uint64_t monotonic_ns(void);
uint64_t monotonic_offset_ns(void);

static inline uint64_t timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}
