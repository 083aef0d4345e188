/* Follows the clock's samples on each CPU. Where they stop although a thread runs, the hypervisor took the CPU away. */
#pragma once

#include "decode/event.h"

/* A zeroed one is empty. */
struct ticks {
    struct table cpus;
    bool has_user_ticks;
    bool has_kernel_ticks;
};

/* The event must be a sample of the catalog's clock. */
int ticks_add(struct ticks *ticks, const struct catalog *catalog, const struct event *event);
/* For an interval that has just ended. */
enum ticking ticks_during(const struct ticks *ticks, const struct catalog *catalog, const struct span *span);
