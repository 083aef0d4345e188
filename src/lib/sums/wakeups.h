/* The latest wake-ups that have their waker's stack. For a mutex, each is a release, and tells since when it was held.
 */
#pragma once

#include "sums/sum.h"

struct wakeup {
    uint64_t key;
    uint64_t previous; /* the serial number of the one before with that key, or 0 */
    uint64_t start;
    uint64_t end;
    const struct thread *waker;
    offcpu_stack stack;
    int32_t woken;
    uint64_t waited_ns;   /* by all threads, since the previous release */
    uint64_t handover_ns; /* the part of that in which a woken thread was on its way */
    uint64_t weight_ns;   /* the waiting that it stands for; 0 for a slow one, which stands for no other */
    bool stands_in;       /* for the releases that were not drawn */
    bool was_free;        /* when that thread came back */
    double given_ns;
};

/* A zeroed one is empty. */
struct wakeups {
    struct array ring;
    uint64_t count;
    struct table latest;
};

void wakeups_deinit(struct wakeups *wakeups);

/* Returns false when out of memory. */
bool wakeups_add(struct wakeups *wakeups, const struct sum *sum, uint64_t weight_ns, offcpu_stack stack);
/* Of the mutex; or if that is 0, of the thread that was woken. These return NULL past the oldest. */
struct wakeup *wakeups_latest(const struct wakeups *wakeups, uint32_t mutex, int32_t woken);
struct wakeup *wakeups_before(const struct wakeups *wakeups, const struct wakeup *later);
