/* Unwinds the stack dumps of processes that still run, for the live view. */
#pragma once

#include "top/interval.h"

/* A zeroed one is empty. */
struct live_unwinder {
    struct table processes;
    uint64_t busy_until; /* it takes only a small share of the time */
    const struct sample_stack *stack;
    struct offcpu_frame frames[MAX_USER_FRAMES];
    size_t frame_count;
};

/* Forgets all processes, which may have changed or ended. */
void live_unwinder_clear(struct live_unwinder *unwinder);
/* Valid until the next call. There are none if the process has ended, or if unwinding has had its share. */
struct user_frames live_unwind(struct live_unwinder *unwinder, int32_t pid, const struct sample_stack *stack);
