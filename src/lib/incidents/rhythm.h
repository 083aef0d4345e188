/* How a thread that serves no TCP request alternates between idle sleep and work. */
#pragma once

#include "base/periods.h"
#include "model/calls.h"

#include <stdbool.h>

/* A zeroed one has had no sleep. */
struct rhythm {
    uint64_t first_sleep;
    uint64_t covered_until; /* by its sleeps' sums */
    uint64_t woke_at;
    uint64_t sleep_count;
    uint64_t idle_ns;
    uint64_t listening_ns; /* of that: it waited for input, as a server does and a background thread does not */
    uint64_t long_ns;
};

/* One idle sleep, or a sum of several */
struct idle_sleeps {
    uint64_t start;
    uint64_t end;
    uint64_t ns;
    uint64_t count;
    enum sleep_call call;
};

/* Returns the stretch of work that they end, or an empty period if that is too short for an incident. */
struct period rhythm_take(struct rhythm *rhythm, const struct idle_sleeps *sleeps);
/* The mean of the short stretches */
uint64_t rhythm_usual_ns(const struct rhythm *rhythm);
/* Whether a stretch of this length is far longer than is usual, in a thread that is known as a server. */
bool rhythm_is_broken_by(const struct rhythm *rhythm, uint64_t ns);
