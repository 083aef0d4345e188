/* What the functions of a sleeping thread's stack say about its sleep. */
#pragma once

#include "model/calls.h"

#include <stdbool.h>

/* Of a sleep on a futex. Among several frames, the highest counts: a lock can be built on a condition variable. */
enum futex_use {
    FUTEX_USE_UNKNOWN,
    FUTEX_USE_JAVA_PARK, /* for a lock or for work, which only the callers' names can tell */
    FUTEX_USE_IDLE,
    FUTEX_USE_CONDITION,    /* idle too, but it ends by taking its mutex again */
    FUTEX_USE_JAVA_ACQUIRE, /* a lock, unless its caller shows a latch or a semaphore */
    FUTEX_USE_JAVA_IDLE,
    FUTEX_USE_MUTEX,
};

/* These take one function, by its demangled name. */
enum futex_use futex_use_of(const char *function);
enum sleep_call call_of_kernel_function(const char *function);
/* Whether a thread that sleeps under it has nothing to run, by its runtime's scheduler */
bool is_runtimes_rest(const char *function);
