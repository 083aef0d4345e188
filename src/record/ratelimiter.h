/* Chooses how much of a tracepoint to record, from how often it fires. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_LIMITER_EVENTS 4

struct limiter_event {
    const char *name;
    size_t first_level; /* at which it is enabled */
    size_t last_level;
};

/* Level 0 is the dearest, and holds up to `max_rate`. Each further one is good for `rate_step` times as much. */
struct rate_limiter {
    unsigned long tracepoint;
    struct limiter_event events[MAX_LIMITER_EVENTS + 1]; /* ends with a zeroed one */
    size_t last_level;
    double max_rate;
    double rate_step;

    size_t level;
    uint64_t time;
    uint64_t count;
    double excess; /* events beyond the level's rate */
    uint64_t window_start;
    uint64_t count_at_window_start;
};

/* `count` is the total so far. May change the level. */
void limiter_update(struct rate_limiter *limiter, uint64_t time_ns, uint64_t count);
bool limiter_is_cheapest(const struct rate_limiter *limiter);

static inline bool is_enabled_at(const struct limiter_event *event, size_t level)
{
    return event->first_level <= level && level <= event->last_level;
}
