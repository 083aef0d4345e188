/* Decides when slowness is saved: once it has passed, together with what came close to it, and rarely in a storm. */
#pragma once

#include "model/slowrequest.h"

#include <stdbool.h>
#include <stdint.h>

/* A request, or a thread's stretch between two idle sleeps */
struct slowness {
    uint64_t start;
    uint64_t end;
    uint32_t port; /* 0 for a stretch */
    int32_t tid;
    bool is_open; /* it was still going on at `end` */
};

static inline struct slowness slowness_of(const struct slow_request *request, uint32_t port)
{
    const struct slowness slow = {request->start, request->start + request->ns, port, request->reader,
                                  (request->flags & REQUEST_IS_OPEN) != 0};
    return slow;
}

/* What is open is looked for this often. */
#define PROBE_INTERVAL_BITS 30

/* Set the first two, and zero the rest. */
struct schedule {
    uint64_t last_ns;
    uint64_t when_ns; /* or 0 */

    /* What waits for a save, while `worst.end` is set */
    struct slowness worst;
    uint64_t since;
    uint64_t settles_at;
    uint64_t deadline;

    uint64_t saved_until;
    uint64_t rests_until;

    /* Since the last calm minute */
    uint64_t latest_end;
    uint64_t longest_saved_ns;
    uint64_t pauses_until;
    unsigned save_count;
};

void schedule_take(struct schedule *schedule, const struct slowness *slow);
bool schedule_is_due(const struct schedule *schedule, uint64_t now);
/* Where a file that ends now is to start */
uint64_t schedule_window_start(const struct schedule *schedule, uint64_t now);
/* What a later save may need starts here. */
uint64_t schedule_needed_from(const struct schedule *schedule, uint64_t now);

/* For any save, with its end */
void schedule_note_save(struct schedule *schedule, uint64_t end);
/* For the CPU time that it has taken */
void schedule_note_cost(struct schedule *schedule, uint64_t cpu_ns);
/* The number of saves that the present storm has had beyond those at the full pace, plus 1; or 0 if there is none. */
unsigned schedule_storm_level(const struct schedule *schedule);
