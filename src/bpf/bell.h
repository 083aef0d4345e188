/*
 * Lets the loader doze while there is little to read. It rings when a ring is a quarter full, or when the clock's
 * program lets a tick through, which that does only for this.
 */
#pragma once

#include "base/array.h"
#include "bpf/ring.h"

/* A zeroed one is closed. */
struct bell {
    bool is_open;
    int descriptor;     /* to poll */
    struct array pages; /* of void *: a clock wakes nobody unless it has a ring */
};

/* It stays closed if the memory cannot be locked. Close it before any of these clocks. */
void bell_open(struct bell *bell, const struct ring *rings, unsigned count);
void bell_close(struct bell *bell);
