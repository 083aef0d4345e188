#include "record/relay.h"

#include "os/errors.h"

#include <poll.h>
#include <stdlib.h>

/* It holds the largest message several times. */
#define BLOCK_SIZE (256 << 10)
#define MAX_BACKLOG_WITH_DUMPS (8 << 20)
#define MAX_BACKLOG (24 << 20)
#define MAX_WAIT_MS 1000

struct relay_block {
    struct relay_block *next;
    size_t size;
    _Alignas(uint64_t) unsigned char bytes[BLOCK_SIZE];
};

/* The second thread */

static void *deliver_all(void *context)
{
    struct relay *relay = context;
    pthread_mutex_lock(&relay->mutex);
    while (relay->first || !relay->is_closed) {
        struct relay_block *block = relay->first;
        if (!block) {
            pthread_cond_wait(&relay->changed, &relay->mutex);
            continue;
        }
        pthread_mutex_unlock(&relay->mutex);
        tape_play(bytes_of(block->bytes, block->size), &relay->next);
        pthread_mutex_lock(&relay->mutex);
        relay->first = block->next;
        relay->backlog -= block->size;
        free(relay->spare);
        relay->spare = block;
        pthread_cond_signal(&relay->changed);
    }
    pthread_mutex_unlock(&relay->mutex);
    return NULL;
}

/* The first thread */

bool relay_start(struct relay *relay)
{
    int error = pthread_create(&relay->thread, NULL, deliver_all, relay);
    relay->is_started = !error;
    return !error || print_failure("The recorder's second thread", "%s", strerror(error));
}

/* The block may be NULL. */
static void begin_block(struct relay *relay, struct relay_block *block)
{
    relay->filling = block;
    relay->tape.at = block ? block->bytes : NULL;
    relay->tape.end = block ? block->bytes + BLOCK_SIZE : NULL;
}

static void hand_over(struct relay *relay, size_t max_backlog)
{
    struct relay_block *block = relay->filling;
    pthread_mutex_lock(&relay->mutex);
    if (block && relay->tape.at != block->bytes) {
        block->next = NULL;
        block->size = (size_t)(relay->tape.at - block->bytes);
        *(relay->first ? &relay->last->next : &relay->first) = block;
        relay->last = block;
        relay->backlog += block->size;
        begin_block(relay, relay->spare);
        relay->spare = NULL;
        pthread_cond_signal(&relay->changed);
    }
    while (relay->is_started && relay->backlog > max_backlog)
        pthread_cond_wait(&relay->changed, &relay->mutex);
    pthread_mutex_unlock(&relay->mutex);
}

void relay_flush(struct relay *relay)
{
    hand_over(relay, MAX_BACKLOG);
}

void relay_wait(struct relay *relay)
{
    hand_over(relay, 0);
}

void relay_close(struct relay *relay)
{
    relay_wait(relay);
    pthread_mutex_lock(&relay->mutex);
    relay->is_closed = true;
    pthread_cond_signal(&relay->changed);
    pthread_mutex_unlock(&relay->mutex);
    if (relay->is_started)
        pthread_join(relay->thread, NULL);
    for (struct relay_block *block; (block = relay->first); free(block))
        relay->first = block->next;
    free(relay->filling);
    free(relay->spare);
    relay->spare = NULL;
    begin_block(relay, NULL);
    relay->is_started = false;
}

static bool make_room(void *context, size_t unused)
{
    (void)unused;
    struct relay *relay = context;
    relay_flush(relay);
    if (!relay->filling)
        begin_block(relay, malloc(sizeof(*relay->filling)));
    relay->out_of_memory |= !relay->filling;
    return relay->filling;
}

/* The symbols of a large binary hold the second thread up for a moment, which the rings can bridge. */
static bool await_room_for_dump(struct relay *relay)
{
    for (; relay->backlog > MAX_BACKLOG_WITH_DUMPS; relay->waited_ms++) {
        if (relay->waited_ms >= MAX_WAIT_MS || !relay->source_has_room || !relay->source_has_room(relay->source))
            return false;
        poll(NULL, 0, 1);
    }
    relay->waited_ms = 0;
    return true;
}

static bool takes_dump(void *context)
{
    struct relay *relay = context;
    bool has_room = await_room_for_dump(relay);
    relay->dropped_dumps += !has_room;
    return has_room;
}

void relay_call(struct relay *relay, void (*function)(void *context, uint64_t value), void *context, uint64_t value)
{
    tape_call(&relay->tape, function, context, value);
}

struct transcript relay_transcript(struct relay *relay)
{
    pthread_mutex_init(&relay->mutex, NULL);
    pthread_cond_init(&relay->changed, NULL);
    relay->tape = (struct tape){relay, make_room, .takes_dump = takes_dump};
    return tape_transcript(&relay->tape);
}
