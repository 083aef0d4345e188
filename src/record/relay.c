#include "record/relay.h"

#include "os/errors.h"

#include <poll.h>
#include <stdlib.h>

/* It holds the largest message several times. */
#define BLOCK_SIZE (256 << 10)
#define MAX_BACKLOG_WITH_DUMPS (8 << 20)
#define MAX_BACKLOG (24 << 20)
#define MAX_WAIT_MS 1000
#define SMALL_PARTS_SIZE 8192

struct relay_block {
    struct relay_block *next;
    size_t size;
    _Alignas(uint64_t) unsigned char bytes[BLOCK_SIZE];
};

/* A message is one of these, and then what that reads. All parts are padded to words. */
typedef void delivery(const struct transcript *next, struct bytes *message);

/* The second thread */

static const void *take(struct bytes *message, size_t size)
{
    return bytes_take(message, round_to_words(size));
}

#define TAKE(type, message) (*(const type *)take(message, sizeof(type)))

static void deliver_block(const struct relay *relay, const struct relay_block *block)
{
    for (struct bytes messages = bytes_of(block->bytes, block->size); messages.left;) {
        delivery *deliver;
        memcpy(&deliver, take(&messages, sizeof(deliver)), sizeof(deliver));
        deliver(&relay->next, &messages);
    }
}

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
        deliver_block(relay, block);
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

static void hand_over(struct relay *relay, size_t max_backlog)
{
    struct relay_block *block = relay->filling;
    pthread_mutex_lock(&relay->mutex);
    if (block && block->size) {
        *(relay->first ? &relay->last->next : &relay->first) = block;
        relay->last = block;
        relay->backlog += block->size;
        relay->filling = relay->spare;
        relay->spare = NULL;
        if (relay->filling) {
            relay->filling->next = NULL;
            relay->filling->size = 0;
        }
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
    relay->filling = relay->spare = NULL;
    relay->is_started = false;
}

static void put(struct relay *relay, const void *bytes, size_t size)
{
    if (size)
        memcpy(relay->filling->bytes + relay->filling->size, bytes, size);
    relay->filling->size += round_to_words(size);
}

#define PUT(relay, value) put(relay, &(value), sizeof(value))

/* Makes room for the small parts, and this much more. */
static bool begin(struct relay *relay, delivery *deliver, size_t size)
{
    if (relay->filling && relay->filling->size + SMALL_PARTS_SIZE + size > BLOCK_SIZE)
        relay_flush(relay);
    if (!relay->filling && (relay->filling = malloc(sizeof(*relay->filling)))) {
        relay->filling->next = NULL;
        relay->filling->size = 0;
    }
    relay->out_of_memory |= !relay->filling;
    if (relay->filling)
        PUT(relay, deliver);
    return relay->filling;
}

/* The messages, each with its two ends */

static size_t size_of_stack(const struct sample_stack *stack)
{
    return (stack->kernel_frame_count + stack->user_frame_count) * WORD_SIZE + stack->size;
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

static void put_stack(struct relay *relay, struct sample_stack stack)
{
    if (stack.size && !await_room_for_dump(relay)) {
        relay->dropped_dumps++;
        stack.size = 0;
        stack.reaches_top = false;
    }
    PUT(relay, stack);
    put(relay, stack.kernel_frames, stack.kernel_frame_count * WORD_SIZE);
    put(relay, stack.user_frames, stack.user_frame_count * WORD_SIZE);
    put(relay, stack.registers, stack.register_count * WORD_SIZE);
    put(relay, stack.bytes, stack.size);
}

static struct sample_stack take_stack(struct bytes *message)
{
    struct sample_stack stack = TAKE(struct sample_stack, message);
    stack.kernel_frames = take(message, stack.kernel_frame_count * WORD_SIZE);
    stack.user_frames = take(message, stack.user_frame_count * WORD_SIZE);
    stack.registers = take(message, stack.register_count * WORD_SIZE);
    stack.bytes = take(message, stack.size);
    return stack;
}

/* Most values of a record are 0, and sums are most of the messages. */
struct sample_head {
    struct offcpu_place place;
    uint64_t period;
    uint64_t cgroup;
    uint64_t values; /* a bit for each that follows */
    uint16_t event;
    uint16_t name_length;
    uint16_t histogram_size;
    uint16_t owner_stack_size;
    uint16_t culprits_size;
    uint16_t slow_requests_size;
    bool has_stack;
};

static void deliver_sample(const struct transcript *next, struct bytes *message)
{
    const struct sample_head head = TAKE(struct sample_head, message);
    struct own_sample sample = {head.place, head.event, head.period, .cgroup = head.cgroup};
    struct own_record *record = &sample.record;
    for (uint64_t rest = head.values; rest; rest &= rest - 1)
        record->values[__builtin_ctzll(rest)] = bytes_u64(message);
    record->name = take(message, record->name_length = head.name_length);
    record->histogram = take(message, record->histogram_size = head.histogram_size);
    record->owner_stack = take(message, record->owner_stack_size = head.owner_stack_size);
    record->culprits = take(message, record->culprits_size = head.culprits_size);
    record->slow_requests = take(message, record->slow_requests_size = head.slow_requests_size);
    if (head.has_stack)
        sample.stack = take_stack(message);
    next->take_sample(next->context, &sample);
}

static void send_sample(void *relay, const struct own_sample *sample)
{
    const struct own_record *record = &sample->record;
    struct sample_head head = {sample->place,
                               sample->period,
                               sample->cgroup,
                               0,
                               sample->event,
                               (uint16_t)record->name_length,
                               (uint16_t)record->histogram_size,
                               (uint16_t)record->owner_stack_size,
                               (uint16_t)record->culprits_size,
                               (uint16_t)record->slow_requests_size,
                               sample->stack.mode};
    uint64_t values[OWN_NAME];
    size_t count = 0;
    for (size_t i = 0; i < OWN_NAME; i++) {
        values[count] = record->values[i];
        head.values |= (uint64_t)(values[count] != 0) << i;
        count += values[count] != 0;
    }
    if (!begin(relay, deliver_sample, size_of_stack(&sample->stack)))
        return;
    PUT(relay, head);
    put(relay, values, count * WORD_SIZE);
    put(relay, record->name, record->name_length);
    put(relay, record->histogram, record->histogram_size);
    put(relay, record->owner_stack, record->owner_stack_size);
    put(relay, record->culprits, record->culprits_size);
    put(relay, record->slow_requests, record->slow_requests_size);
    if (head.has_stack)
        put_stack(relay, sample->stack);
}

/* What the other messages start with */
struct placed_value {
    struct offcpu_place place;
    uint64_t value;
};

static bool begin_placed(struct relay *relay, delivery *deliver, const struct offcpu_place *place, uint64_t value,
                         size_t size)
{
    const struct placed_value head = {*place, value};
    if (!begin(relay, deliver, size))
        return false;
    PUT(relay, head);
    return true;
}

static void deliver_tick(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    const struct sample_stack stack = take_stack(message);
    next->take_tick(next->context, &head.place, head.value, &stack);
}

static void send_tick(void *relay, const struct offcpu_place *place, uint64_t period, const struct sample_stack *stack)
{
    if (begin_placed(relay, deliver_tick, place, period, size_of_stack(stack)))
        put_stack(relay, *stack);
}

static void deliver_loss(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    next->take_loss(next->context, &head.place, head.value);
}

static void send_loss(void *relay, const struct offcpu_place *place, uint64_t count)
{
    begin_placed(relay, deliver_loss, place, count, 0);
}

static void deliver_thread(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    next->take_thread(next->context, &head.place, take(message, COMM_SIZE));
}

static void send_thread(void *relay, const struct offcpu_place *place, const char name[COMM_SIZE])
{
    if (begin_placed(relay, deliver_thread, place, 0, 0))
        put(relay, name, COMM_SIZE);
}

static void deliver_announcement(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    next->take_announcement(next->context, &head.place, take(message, sizeof(struct entry)));
}

static void send_announcement(void *relay, const struct offcpu_place *place, const struct entry *entry)
{
    if (begin_placed(relay, deliver_announcement, place, 0, 0))
        PUT(relay, *entry);
}

static void deliver_record(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    next->take_record(next->context, &head.place, take(message, head.value));
}

static void send_record(void *relay, const struct offcpu_place *place, const struct perf_event_header *record)
{
    if (begin_placed(relay, deliver_record, place, record->size, record->size))
        put(relay, record, record->size);
}

static void deliver_parent(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    if (next->take_parent)
        next->take_parent(next->context, head.place.pid, (int32_t)head.value);
}

static void send_parent(void *relay, int32_t pid, int32_t parent_pid)
{
    begin_placed(relay, deliver_parent, &(struct offcpu_place){.pid = pid}, (uint32_t)parent_pid, 0);
}

struct call {
    void (*function)(void *context, uint64_t value);
    void *context;
    uint64_t value;
};

static void deliver_call(const struct transcript *next, struct bytes *message)
{
    (void)next;
    const struct call call = TAKE(struct call, message);
    call.function(call.context, call.value);
}

void relay_call(struct relay *relay, void (*function)(void *context, uint64_t value), void *context, uint64_t value)
{
    const struct call call = {function, context, value};
    if (begin(relay, deliver_call, 0))
        PUT(relay, call);
}

struct transcript relay_transcript(struct relay *relay)
{
    pthread_mutex_init(&relay->mutex, NULL);
    pthread_cond_init(&relay->changed, NULL);
    return (struct transcript){relay,       send_sample,       send_tick,   send_loss,
                               send_thread, send_announcement, send_record, .take_parent = send_parent};
}
