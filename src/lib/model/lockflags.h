/* The kernel's program includes this too, and so it has no includes. */
#pragma once

/* The flags of lock:contention_begin */
enum {
    LOCK_SPIN = 0x01,
    LOCK_READ = 0x02,
    LOCK_WRITE = 0x04,
    LOCK_RT = 0x08,
    LOCK_PERCPU = 0x10,
    LOCK_MUTEX = 0x20,
};
#define LOCK_FLAG_VALUES 64

/* Why the collector has missed a lock wait, or its stack. */
enum lock_failure {
    LOCK_FAILURE_TASK,  /* its thread was not being followed */
    LOCK_FAILURE_STACK, /* the wait itself is counted */
    LOCK_FAILURE_TIME,  /* its begin or its end was missed, or had no room */
    LOCK_FAILURE_DATA,  /* the log was full */
    LOCK_FAILURE_COUNT,
};
