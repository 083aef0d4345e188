/*
 * Tells when a thread sleeps in its event loop or its pool although its latest request is unanswered. The runtime has
 * parked that request, as Go does with a goroutine, and the thread is idle. Its stack shows that: it is the one in
 * which its process is idle at other times. A sleep without a stack goes by the latest of its process that had one.
 */
#pragma once

#include "perfdata/records.h"
#include "symbols/processes.h"

#define REMEMBERED_PLACE_BITS 12

/* A zeroed one is empty. */
struct rests {
    struct sleeping_place {
        uint32_t key;      /* a stack in a process; or only the process, and its call */
        int32_t idle_lead; /* over the times at which it was blocked */
    } places[1 << REMEMBERED_PLACE_BITS];
};

/* Takes any sample, just after it has been unwound. Returns whether it is such a sleep. */
bool rests_judge(struct rests *rests, struct processes *processes, const struct own_sample *sample);
