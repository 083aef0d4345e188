/* The second pass's part: keeps what the threads did during the incidents, and sends each incident's parts. */
#pragma once

#include "incidents/explain.h"

/*
 * Set the first five, and zero the rest. In the live view the suspects are closed only at the end, so all is kept until
 * then.
 */
struct inquiry {
    struct span_sink sink;
    unsigned feeds; /* FEEDS_INCIDENTS, FEEDS_SLOW_REQUESTS for only the incidents of requests, or 0 */
    struct suspects *suspects;
    struct threads *threads;
    struct clock_facts clock;

    bool has_windows;
    struct table windows; /* by tid */
    struct array early;   /* of doings, from before there were windows */
    size_t next_group;
    struct cause_shares shares;
    bool out_of_memory;
};

void inquiry_deinit(struct inquiry *inquiry);

/* Whether that thread's time is of use, which saves finding a stack if it is not. */
bool inquiry_wants(struct inquiry *inquiry, const struct thread *thread, uint64_t from, uint64_t to);
void inquiry_take(struct inquiry *inquiry, const struct doing *doing);
/* Sends the incidents that have ended by then. No doing of before that time may follow. */
void inquiry_advance(struct inquiry *inquiry, uint64_t time);
/* No span that is yet to be sent begins before it. */
uint64_t inquiry_horizon(const struct inquiry *inquiry);
