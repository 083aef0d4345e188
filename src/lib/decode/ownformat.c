#include "decode/ownformat.h"

#include "base/cursor.h"
#include "decode/ownrequests.h"

#include <string.h>

#define COMMON_SIZE 8
#define LOCATION_SIZE sizeof(uint32_t)
#define BIT(field) (UINT64_C(1) << OWN_##field)
#define INTERVAL (BIT(FLAGS) | BIT(START) | BIT(END) | BIT(NS))
#define WAIT (INTERVAL | BIT(RUN_QUEUE_NS) | BIT(IO_NS) | BIT(THROTTLED_NS) | BIT(WAKEUP_NS) | BIT(CULPRITS))

#define LOCK (INTERVAL | (BIT(TASK_FAILURES) - BIT(LOCK_ADDRESS)) | BIT(NAME) | BIT(OWNER_STACK))

static const char *const field_names[OWN_FIELD_COUNT] = {
    "kind",
    "flags",
    "vec",
    "start",
    "end",
    "ns",
    "count",
    "min_ns",
    "max_ns",
    "max_at",
    "own_ns",
    "unhandled",
    "unhandled_ns",
    "run_queue_ns",
    "io_ns",
    "running_ns",
    "version",
    "wall_time",
    "lost_threads",
    "lost_samples",
    "slow_ns",
    "softirq_slow_ns",
    "hardirq_slow_ns",
    "wait_slow_ns",
    "throttled_ns",
    "wakeup_ns",
    "lock_addr",
    "lock_flags",
    "site",
    "spin_ns",
    "net_spin_ns",
    "slept_ns",
    "owner",
    "task_failures",
    "stack_failures",
    "time_failures",
    "data_failures",
    "woken",
    "port",
    "queued_ns",
    "merged",
    "shift",
    "lost_connections",
    "name",
    "owner_stack",
    "histogram",
    "culprits",
    "slow",
};

/* A file that has lost its formats is read by these, so the fields of a released event never change their places. */
static const struct {
    const char *name;
    uint16_t number;
    uint64_t fields;
} events[OWN_EVENT_COUNT] = {
    {"softirq", 0, INTERVAL | BIT(VECTOR) | BIT(OWN_NS)},
    {"hardirq", 1, INTERVAL | BIT(UNHANDLED) | BIT(NAME)},
    {"wait", 2, WAIT},
    {"sum", 3, (BIT(FORMAT_VERSION) - 1) | BIT(NAME) | BIT(HISTOGRAM)},
    {"status", 4, BIT(FLAGS) | BIT(START) | (BIT(THROTTLED_NS) - BIT(FORMAT_VERSION))},
    {"times", 5, WAIT | BIT(COUNT) | BIT(MAX_NS) | BIT(RUNNING_NS)},
    {"wakeup", 9, INTERVAL | BIT(RUN_QUEUE_NS) | BIT(LOCK_ADDRESS) | BIT(WOKEN)},
    {"requests", 10,
     INTERVAL | BIT(COUNT) | BIT(MIN_NS) | BIT(MAX_NS) | (BIT(LOST_CONNECTIONS) - BIT(PORT)) | BIT(NAME) |
         BIT(HISTOGRAM) | BIT(SLOW_REQUESTS)},
    {"request_status", 11, BIT(COUNT) | BIT(MAX_NS) | BIT(SLOW_NS) | BIT(LOST_CONNECTIONS)},
    {"lock", 6, LOCK},
    {"locks", 7, LOCK | (BIT(OWN_NS) - BIT(COUNT)) | BIT(HISTOGRAM)},
    {"lock_status", 8,
     BIT(FLAGS) | BIT(NS) | BIT(COUNT) | BIT(SLOW_NS) | (BIT(WOKEN) - BIT(TASK_FAILURES)) | BIT(NAME)},
};

uint16_t own_event_id(enum own_event event)
{
    return OWN_FIRST_ID + events[event].number;
}

static const char *const counter_names[MACHINE_COUNTER_COUNT] = {
    "poll_ns", "targets_poll_ns", "steal_ns",     "recorder_ns",     "polls",           "untimed_polls",
    "packets", "targets_packets", "net_rx_ticks", "netfilter_ticks", "untraced_raises",
};

const char *own_counter_name(enum machine_counter counter)
{
    return counter_names[counter];
}

const char *own_cure_for_losses(uint64_t status_flags)
{
    if (status_flags & OWN_RAN_OUT_OF_LOGS)
        return "More CPUs were plugged in than `record` keeps room for. Start it once they are there.";
    if (status_flags & OWN_WAS_SKIPPED && !(status_flags & OWN_FILLED_LOG))
        return "The kernel skipped a BPF program that was running already on that CPU, which `record` cannot prevent.";
    return OWN_MORE_CPU;
}

enum machine_counter own_counter_of(const struct own_record *record)
{
    enum machine_counter counter = 0;
    while (counter < MACHINE_COUNTER_COUNT &&
           !text_equals((struct text){record->name, record->name + record->name_length}, counter_names[counter]))
        counter++;
    return counter;
}

static bool has_field(enum own_event event, enum own_field field)
{
    return events[event].fields >> field & 1;
}

static uint32_t size_of(enum own_field field)
{
    return field < OWN_NAME ? sizeof(uint64_t) : LOCATION_SIZE;
}

void own_describe(enum own_event event, struct own_description *description)
{
    *description = (struct own_description){
        .event = {OWN_SYSTEM, events[event].name, description->fields, OWN_COMMON_FIELDS, .period = 1,
                  .samples_have_period = true,
                  .samples_have_stack =
                      own_event_is_interval(event) || event == OWN_EVENT_LOCKS || event == OWN_EVENT_WAKEUP},
        .fields = {{"common_type", 0, 2}, {"common_flags", 2, 1}, {"common_preempt_count", 3, 1}, {"common_pid", 4, 4}},
    };
    uint32_t offset = COMMON_SIZE;
    for (enum own_field field = 0; field < OWN_FIELD_COUNT; field++) {
        if (!has_field(event, field))
            continue;
        description->fields[description->event.field_count++] =
            (struct offcpu_field){field_names[field], offset, size_of(field)};
        offset += size_of(field);
    }
}

/* As the kernel's __data_loc. Returns the new end. */
static size_t append_array(unsigned char *payload, size_t *location, size_t end, const void *bytes, size_t size,
                           size_t padding)
{
    memcpy(payload + *location, &(uint32_t){(uint32_t)((size + padding) << 16 | end)}, LOCATION_SIZE);
    *location += LOCATION_SIZE;
    if (size)
        memcpy(payload + end, bytes, size);
    memset(payload + end + size, 0, padding);
    return end + size + padding;
}

size_t own_encode(enum own_event event, int32_t tid, const struct own_record *record,
                  unsigned char payload[OWN_MAX_PAYLOAD])
{
    const struct {
        uint16_t type;
        uint8_t flags;
        uint8_t preempt_count;
        int32_t pid;
    } common = {.type = own_event_id(event), .pid = tid};
    memcpy(payload, &common, COMMON_SIZE);
    size_t at = COMMON_SIZE;
    for (uint64_t rest = events[event].fields & (BIT(NAME) - 1); rest; rest &= rest - 1) {
        memcpy(payload + at, &record->values[__builtin_ctzll(rest)], sizeof(uint64_t));
        at += sizeof(uint64_t);
    }
    size_t end = at + LOCATION_SIZE * (size_t)__builtin_popcountll(events[event].fields >> OWN_NAME);
    if (has_field(event, OWN_NAME))
        end = append_array(payload, &at, end, record->name, record->name_length, 1);
    if (has_field(event, OWN_OWNER_STACK))
        end = append_array(payload, &at, end, record->owner_stack, record->owner_stack_size, 0);
    if (has_field(event, OWN_HISTOGRAM))
        end = append_array(payload, &at, end, record->histogram, record->histogram_size, 0);
    if (has_field(event, OWN_CULPRITS))
        end = append_array(payload, &at, end, record->culprits, record->culprits_size, 0);
    if (has_field(event, OWN_SLOW_REQUESTS))
        end = append_array(payload, &at, end, record->slow_requests, record->slow_requests_size, 0);
    return end;
}

/* OWN_EVENT_COUNT for any other event */
static enum own_event event_of(const struct offcpu_event *event)
{
    if (!event->system || !event->name || strcmp(event->system, OWN_SYSTEM) != 0)
        return OWN_EVENT_COUNT;
    enum own_event own = 0;
    while (own < OWN_EVENT_COUNT && strcmp(event->name, events[own].name) != 0)
        own++;
    return own;
}

bool own_has_event(const struct offcpu_recording *recording, enum own_event event)
{
    for (size_t i = 0; i < recording->event_count; i++) {
        if (event_of(&recording->events[i]) == event)
            return true;
    }
    return false;
}

bool own_is_recording(const struct offcpu_recording *recording)
{
    for (size_t i = 0; i < recording->event_count; i++) {
        if (event_of(&recording->events[i]) != OWN_EVENT_COUNT)
            return true;
    }
    return false;
}

bool own_layout_init(struct own_layout *layout, const struct offcpu_event *event)
{
    layout->event = event_of(event);
    if (layout->event == OWN_EVENT_COUNT)
        return false;
    layout->numbers = events[layout->event].fields;
    for (enum own_field field = 0; field < OWN_FIELD_COUNT; field++) {
        layout->fields[field] = payload_field_named(event, field_names[field]);
        layout->numbers |= (uint64_t)(layout->fields[field].size != 0) << field;
    }
    layout->numbers &= BIT(NAME) - 1;
    return true;
}

static bool decode_array(const struct payload *payload, struct payload_field field, size_t item_size,
                         const unsigned char **bytes, size_t *size)
{
    uint64_t location;
    if (!field.size)
        return true;
    if (!payload_number(payload, field, &location) || (location & 0xffff) + (location >> 16) > payload->size)
        return false;
    *bytes = payload->bytes + (location & 0xffff);
    *size = location >> 16;
    return *size % item_size == 0;
}

static bool decode_fields(const struct own_layout *layout, const struct payload *payload, struct own_record *record)
{
    const struct payload_field *fields = layout->fields;
    for (uint64_t rest = layout->numbers; rest; rest &= rest - 1) {
        int field = __builtin_ctzll(rest);
        if (!payload_number(payload, fields[field], &record->values[field]))
            return false;
    }
    /* A released recorder wrote none, although a restored format has them. */
    bool has_culprits = fields[OWN_CULPRITS].offset + LOCATION_SIZE <= payload->size;
    return (!has_culprits ||
            decode_array(payload, fields[OWN_CULPRITS], 1, &record->culprits, &record->culprits_size)) &&
           (!fields[OWN_NAME].size || payload_text(payload, fields[OWN_NAME], &record->name, &record->name_length)) &&
           decode_array(payload, fields[OWN_OWNER_STACK], sizeof(uint64_t), &record->owner_stack,
                        &record->owner_stack_size) &&
           decode_array(payload, fields[OWN_SLOW_REQUESTS], OWN_REQUEST_SIZE, &record->slow_requests,
                        &record->slow_requests_size) &&
           decode_array(payload, fields[OWN_HISTOGRAM], OWN_BUCKET_SIZE, &record->histogram, &record->histogram_size);
}

/* Only those that a file would hold, so that the live view and the report agree. */
static void copy_fields(enum own_event event, const struct own_record *from, struct own_record *record)
{
    for (uint64_t rest = events[event].fields & (BIT(NAME) - 1); rest; rest &= rest - 1)
        record->values[__builtin_ctzll(rest)] = from->values[__builtin_ctzll(rest)];
    if (has_field(event, OWN_NAME) && from->name_length) {
        record->name = from->name;
        record->name_length = strnlen(from->name, from->name_length);
    }
    if (has_field(event, OWN_OWNER_STACK)) {
        record->owner_stack = from->owner_stack;
        record->owner_stack_size = from->owner_stack_size;
    }
    if (has_field(event, OWN_HISTOGRAM)) {
        record->histogram = from->histogram;
        record->histogram_size = from->histogram_size;
    }
    if (has_field(event, OWN_CULPRITS)) {
        record->culprits = from->culprits;
        record->culprits_size = from->culprits_size;
    }
    if (has_field(event, OWN_SLOW_REQUESTS)) {
        record->slow_requests = from->slow_requests;
        record->slow_requests_size = from->slow_requests_size;
    }
}

/* An event leaves out the fields that follow from its type, or from a count of 1. */
static void fill_implied_fields(enum own_event event, uint64_t *values)
{
    if (event == OWN_EVENT_WAKEUP)
        values[OWN_KIND] = OWN_KIND_WAKEUP;
    else if (event != OWN_EVENT_SUM)
        values[OWN_KIND] = event >= OWN_EVENT_LOCK ? OWN_KIND_LOCK : event == OWN_EVENT_TIMES ? OWN_KIND_TIMES : event;
    if (own_event_is_interval(event)) {
        values[OWN_COUNT] = 1;
        values[OWN_UNHANDLED_NS] = values[OWN_UNHANDLED] ? values[OWN_NS] : 0;
    }
    if (values[OWN_COUNT] == 1 && !values[OWN_MAX_AT]) {
        values[OWN_MIN_NS] = values[OWN_MAX_NS] = values[OWN_NS];
        values[OWN_MAX_AT] = values[OWN_START];
    }
}

bool own_decode(const struct own_layout *layout, const struct payload *payload, struct own_record *record)
{
    *record = (struct own_record){.name = ""};
    if (layout->is_struct)
        copy_fields(layout->event, (const void *)payload->bytes, record);
    else if (!decode_fields(layout, payload, record))
        return false;
    if (!own_event_is_for_requests(layout->event))
        fill_implied_fields(layout->event, record->values);
    return true;
}
