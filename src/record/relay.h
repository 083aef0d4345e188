/*
 * Carries a transcript to a second thread, so that unwinding, naming and the disk never delay the reading of the logs.
 *
 * The first thread calls the functions here. From relay_start() on, the second owns all that `next` reaches, except
 * after relay_wait(). Memory is bounded: under a backlog, the first thread waits for as long as its source has room.
 * Then samples go without their dumps, and their stacks end as cut. Only a much larger backlog makes it wait
 * regardless.
 */
#pragma once

#include "record/tape.h"

#include <pthread.h>
#include <stdatomic.h>

/* Set the first three, and zero the rest. */
struct relay {
    struct transcript next;
    bool (*source_has_room)(const void *source); /* or NULL for never */
    const void *source;

    struct tape tape;
    struct relay_block *filling;
    bool is_started;
    bool out_of_memory;
    unsigned waited_ms;     /* for this backlog */
    uint64_t dropped_dumps; /* since the caller last zeroed it */
    atomic_size_t backlog;  /* in bytes */

    pthread_t thread;
    pthread_mutex_t mutex; /* for the rest */
    pthread_cond_t changed;
    struct relay_block *first;
    struct relay_block *last;
    struct relay_block *spare;
    bool is_closed;
};

/* It must not move afterwards. */
struct transcript relay_transcript(struct relay *relay);
/* The thread has the caller's priority. Prints the error and returns false on failure. */
bool relay_start(struct relay *relay);
/* Lets the thread finish. */
void relay_close(struct relay *relay);

/* Has the second thread call this, in order with the transcript. */
void relay_call(struct relay *relay, void (*function)(void *context, uint64_t value), void *context, uint64_t value);
/* Hands over what has been taken so far. */
void relay_flush(struct relay *relay);
/* The same, and waits until all of it is done. */
void relay_wait(struct relay *relay);
