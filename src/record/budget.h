/* Chooses how much of a tracepoint to record, from how often it fires. */
#ifndef RECORD_BUDGET_H
#define RECORD_BUDGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_DIAL_EVENTS 4

struct dial_event {
    const char *name;
    size_t first_level; /* at which it is enabled */
    size_t last_level;
};

/* Level 0 is the dearest, and holds up to `max_rate`. Each further one is good for `rate_step` times as much. */
struct dial {
    unsigned long tracepoint;
    struct dial_event events[MAX_DIAL_EVENTS + 1]; /* ends with a zeroed one */
    size_t last_level;
    double max_rate;
    double rate_step;

    size_t level;
    uint64_t time;
    uint64_t count;
    double debt; /* events beyond the level's rate */
    uint64_t window_start;
    uint64_t count_at_window_start;
};

/* `count` is the total so far. May change the level. */
void dial_update(struct dial *dial, uint64_t time_ns, uint64_t count);
bool dial_is_cheapest(const struct dial *dial);

static inline bool is_enabled_at(const struct dial_event *event, size_t level)
{
    return event->first_level <= level && level <= event->last_level;
}

#endif
