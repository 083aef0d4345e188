/* Follows the clock's samples on each CPU. Where they stop although a thread runs, the hypervisor took the CPU away. */
#pragma once

#include "decode/event.h"

/* A zeroed one is empty. */
struct ticks {
    struct table cpus;
    bool has_user_ticks;
    bool has_kernel_ticks;
    bool has_hardirq_ticks; /* so the clock is an NMI, which most PMUs of arm64 lack */
    /* Without those of the idle task */
    uint64_t count;
    double weight;
    uint64_t largest_weight;
};

/* With a frequency, the kernel shortens the period of cycles on a CPU that is partly idle. So ticks are not equal. */
static inline uint64_t tick_weight(const struct event *tick, const struct catalog *catalog)
{
    return tick->cost ? tick->cost : catalog->tick_ns ? catalog->tick_ns : 1;
}

/* The event must be a sample of the catalog's clock. */
int ticks_add(struct ticks *ticks, const struct catalog *catalog, const struct event *event);
/* For an interval that has just ended. */
enum ticking ticks_during(const struct ticks *ticks, const struct catalog *catalog, const struct span *span);
/* `running_ns` is the threads' time on a CPU, or 0 if that is unknown. Returns 0 if nothing tells. */
double ticks_ns_per_weight(const struct ticks *ticks, const struct catalog *catalog, uint64_t running_ns);
