/* Chooses how much of a tracepoint to record, from how often it fires. */
#ifndef RECORD_BUDGET_H
#define RECORD_BUDGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_LEVELS 3

struct dial {
    unsigned long tracepoint;
    /* At each level one of these is enabled, the dearest first. Each is good for four times the rate of the last. */
    const char *events[MAX_LEVELS + 1];
    double max_rate;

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

#endif
