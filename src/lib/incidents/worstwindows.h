/* Finds the half seconds in which a thread lost most to one cause, which the totals of a long recording would hide. */
#pragma once

#include "model/source.h"
#include "model/threads.h"

/* A zeroed one is empty. */
struct worst_windows {
    struct table by_thread;
    bool out_of_memory;
};

struct worst_window {
    const struct thread *thread;
    uint64_t end;
    uint64_t lost_ns;
};

enum loss {
    LOSS_CONTENDED,
    LOSS_THROTTLED,
    LOSS_IO,
    LOSS_MUTEX,
    LOSS_MEMORY,
    LOSS_STOPPED,
    LOSS_LOCK,
    LOSS_TRAFFIC,
    LOSS_COUNT,
};

#define WORST_WINDOW_STEPS 4
#define WORST_WINDOW_STEP_BITS 27
#define WORST_WINDOW_NS ((uint64_t)WORST_WINDOW_STEPS << WORST_WINDOW_STEP_BITS)

/* For a span that feeds FEEDS_THREAD_TIMES */
void worst_windows_take(struct worst_windows *windows, const struct span *span);
/* Among the threads that `counts` accepts. Its thread is NULL if none has lost enough. */
struct worst_window worst_windows_find(const struct worst_windows *windows, enum loss loss,
                                       bool (*counts)(const void *context, const struct thread *thread),
                                       const void *context);
