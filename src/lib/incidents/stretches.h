/* For a thread that serves no TCP request: the stretches between two idle sleeps that are far longer than its usual. */
#pragma once

#include "model/threads.h"

/* A zeroed one is empty. */
struct stretches {
    struct table by_thread;
    struct array long_ones;
    bool out_of_memory;
};

struct long_stretch {
    const struct thread *thread;
    uint64_t start;
    uint64_t end;
    uint64_t usual_ns; /* the mean of the short ones */
    bool is_open;
};

void stretches_deinit(struct stretches *stretches);

/* For a span of idle sleep that feeds FEEDS_THREAD_TIMES */
void stretches_take_sleep(struct stretches *stretches, const struct span *span);
/* For the other spans that feed that */
void stretches_take_work(struct stretches *stretches, const struct span *span);
/* For a thread that serves TCP requests */
void stretches_leave_out(struct stretches *stretches, const struct thread *thread);
bool stretches_is_left_out(const struct stretches *stretches, const struct thread *thread);
/* Call it once. A thread that is still at work at the recording's end has an open one. */
void stretches_list(struct stretches *stretches, uint64_t end,
                    void (*take)(void *context, const struct long_stretch *stretch), void *context);
