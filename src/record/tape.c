#include "record/tape.h"

/* More than all parts of a message that have no size of their own */
#define SMALL_PARTS_SIZE 8192

/* A message is one of these, and then what that reads. All parts are padded to words. */
typedef void delivery(const struct transcript *next, struct bytes *message);

static const void *take(struct bytes *message, size_t size)
{
    return bytes_take(message, round_to_words(size));
}

#define TAKE(type, message) (*(const type *)take(message, sizeof(type)))

void tape_play(struct bytes messages, const struct transcript *next)
{
    while (messages.left) {
        delivery *deliver;
        memcpy(&deliver, take(&messages, sizeof(deliver)), sizeof(deliver));
        deliver(next, &messages);
    }
}

static void put(struct tape *tape, const void *bytes, size_t size)
{
    if (!size)
        return;
    memset(tape->at + round_to_words(size) - WORD_SIZE, 0, WORD_SIZE);
    memcpy(tape->at, bytes, size);
    tape->at += round_to_words(size);
}

#define PUT(tape, value) put(tape, &(value), sizeof(value))

/* Makes room for the small parts, and this much more. */
static bool begin(struct tape *tape, delivery *deliver, size_t size)
{
    size += SMALL_PARTS_SIZE;
    bool has_room = tape->at && size <= (size_t)(tape->end - tape->at);
    if (!(has_room || tape->make_room(tape->owner, size)) || !tape->at)
        return false;
    PUT(tape, deliver);
    return true;
}

/* The messages, each with its two ends */

static size_t size_of_stack(const struct sample_stack *stack)
{
    return (stack->kernel_frame_count + stack->user_frame_count) * WORD_SIZE + stack->size;
}

static void put_stack(struct tape *tape, struct sample_stack stack)
{
    if (stack.size && !tape->takes_dump(tape->owner)) {
        stack.size = 0;
        stack.reaches_top = false;
    }
    /* Without the pointers, equal stacks have equal bytes. */
    const struct sample_stack head = {stack.mode,
                                      stack.address,
                                      .kernel_frame_count = stack.kernel_frame_count,
                                      .user_frame_count = stack.user_frame_count,
                                      .register_count = stack.register_count,
                                      .size = stack.size,
                                      .reaches_top = stack.reaches_top};
    PUT(tape, head);
    put(tape, stack.kernel_frames, stack.kernel_frame_count * WORD_SIZE);
    put(tape, stack.user_frames, stack.user_frame_count * WORD_SIZE);
    put(tape, stack.registers, stack.register_count * WORD_SIZE);
    put(tape, stack.bytes, stack.size);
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
    if (next->take_sample)
        next->take_sample(next->context, &sample);
}

static void send_sample(void *tape, const struct own_sample *sample)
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
    if (!begin(tape, deliver_sample, size_of_stack(&sample->stack)))
        return;
    PUT(tape, head);
    put(tape, values, count * WORD_SIZE);
    put(tape, record->name, record->name_length);
    put(tape, record->histogram, record->histogram_size);
    put(tape, record->owner_stack, record->owner_stack_size);
    put(tape, record->culprits, record->culprits_size);
    put(tape, record->slow_requests, record->slow_requests_size);
    if (head.has_stack)
        put_stack(tape, sample->stack);
}

/* What the other messages start with */
struct placed_value {
    struct offcpu_place place;
    uint64_t value;
};

static bool begin_placed(struct tape *tape, delivery *deliver, const struct offcpu_place *place, uint64_t value,
                         size_t size)
{
    const struct placed_value head = {*place, value};
    if (!begin(tape, deliver, size))
        return false;
    PUT(tape, head);
    return true;
}

static void deliver_tick(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    const struct sample_stack stack = take_stack(message);
    if (next->take_tick)
        next->take_tick(next->context, &head.place, head.value, &stack);
}

static void send_tick(void *tape, const struct offcpu_place *place, uint64_t period, const struct sample_stack *stack)
{
    if (begin_placed(tape, deliver_tick, place, period, size_of_stack(stack)))
        put_stack(tape, *stack);
}

static void deliver_loss(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    if (next->take_loss)
        next->take_loss(next->context, &head.place, head.value);
}

static void send_loss(void *tape, const struct offcpu_place *place, uint64_t count)
{
    begin_placed(tape, deliver_loss, place, count, 0);
}

static void deliver_thread(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    next->take_thread(next->context, &head.place, take(message, COMM_SIZE));
}

static void send_thread(void *tape, const struct offcpu_place *place, const char name[COMM_SIZE])
{
    if (begin_placed(tape, deliver_thread, place, 0, 0))
        put(tape, name, COMM_SIZE);
}

static void deliver_announcement(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    next->take_announcement(next->context, &head.place, take(message, sizeof(struct entry)));
}

static void send_announcement(void *tape, const struct offcpu_place *place, const struct entry *entry)
{
    if (begin_placed(tape, deliver_announcement, place, 0, 0))
        PUT(tape, *entry);
}

static void deliver_record(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    next->take_record(next->context, &head.place, take(message, head.value));
}

static void send_record(void *tape, const struct offcpu_place *place, const struct perf_event_header *record)
{
    if (begin_placed(tape, deliver_record, place, record->size, record->size))
        put(tape, record, record->size);
}

static void deliver_parent(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    if (next->take_parent)
        next->take_parent(next->context, head.place.pid, (int32_t)head.value);
}

static void send_parent(void *tape, int32_t pid, int32_t parent_pid)
{
    begin_placed(tape, deliver_parent, &(struct offcpu_place){.pid = pid}, (uint32_t)parent_pid, 0);
}

static void deliver_mapping(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    struct mapping mapping = TAKE(struct mapping, message);
    mapping.path = take(message, head.value);
    next->take_mapping(next->context, &head.place, &mapping);
}

static void send_mapping(void *tape, const struct offcpu_place *place, const struct mapping *mapping)
{
    size_t size = strlen(mapping->path) + 1;
    if (!begin_placed(tape, deliver_mapping, place, size, size))
        return;
    PUT(tape, *mapping);
    put(tape, mapping->path, size);
}

static void deliver_cgroup(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    const char *path = take(message, strlen((const char *)message->at) + 1);
    if (next->take_cgroup)
        next->take_cgroup(next->context, head.value, path);
}

static void send_cgroup(void *tape, uint64_t id, const char *path)
{
    if (begin_placed(tape, deliver_cgroup, &(struct offcpu_place){0}, id, strlen(path) + 1))
        put(tape, path, strlen(path) + 1);
}

static void deliver_cut(const struct transcript *next, struct bytes *message)
{
    const struct placed_value head = TAKE(struct placed_value, message);
    if (next->take_cut)
        next->take_cut(next->context, head.value);
}

static void send_cut(void *tape, uint64_t time)
{
    begin_placed(tape, deliver_cut, &(struct offcpu_place){0}, time, 0);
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

void tape_call(struct tape *tape, void (*function)(void *context, uint64_t value), void *context, uint64_t value)
{
    const struct call call = {function, context, value};
    if (begin(tape, deliver_call, 0))
        PUT(tape, call);
}

struct transcript tape_transcript(struct tape *tape)
{
    return (struct transcript){tape,        send_sample, send_tick,    send_loss,   send_thread, send_announcement,
                               send_record, send_parent, send_mapping, send_cgroup, send_cut};
}
