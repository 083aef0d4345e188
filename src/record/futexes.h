/*
 * Tells a mutex from a condition variable. To the kernel both are futexes, and their arguments are only a hint: musl's
 * condition variables look like glibc's mutexes, and the JVM's monitors like condition variables. So the stack decides.
 * A wait without one goes by the latest that was drawn for its thread with the same hint.
 */
#pragma once

#include "perfdata/records.h"
#include "symbols/processes.h"

#define REMEMBERED_VERDICT_BITS 14

/* A zeroed one is empty. */
struct futexes {
    struct futex_verdict {
        uint32_t key; /* a thread or a process, and the hint */
        uint32_t flags;
    } verdicts[1 << REMEMBERED_VERDICT_BITS];
};

/* Takes any sample, just after it has been unwound, and sets the flags of a sleep on a futex. */
void futexes_judge(struct futexes *futexes, struct processes *processes, struct own_sample *sample);
