/*
 * The records that the BPF collector stores in perf.data. Each is the sample of a tracepoint that the file itself
 * describes, so any host passes it on, and fields are found by name. docs/format.md says what they mean.
 *
 * A later release may add fields, kinds and flags. It raises OWN_VERSION only for a change that this one would misread.
 */
#pragma once

#include "decode/payload.h"
#include "model/machinecounters.h"

#define OWN_VERSION 2
#define OWN_SYSTEM "hotspot_softirq"
/* Of the first tracepoint. The kernel's own count up from 1. */
#define OWN_FIRST_ID 65000

enum own_event {
    OWN_EVENT_SOFTIRQ,
    OWN_EVENT_HARDIRQ,
    OWN_EVENT_WAIT,
    OWN_EVENT_SUM,
    OWN_EVENT_STATUS,
    OWN_EVENT_TIMES,  /* a sum of that kind */
    OWN_EVENT_WAKEUP, /* the waker's stack */
    OWN_EVENT_REQUESTS,
    OWN_EVENT_REQUEST_STATUS,
    /* Only a recording of locks has the rest. */
    OWN_EVENT_LOCK,
    OWN_EVENT_LOCKS, /* a sum of those */
    OWN_EVENT_LOCK_STATUS,
    OWN_EVENT_COUNT,
};

static inline size_t own_event_count(bool has_locks)
{
    return has_locks ? OWN_EVENT_COUNT : OWN_EVENT_LOCK;
}

/* Of its tracepoint. The events keep theirs, whatever their order. */
uint16_t own_event_id(enum own_event event);

static inline bool own_event_is_for_requests(enum own_event event)
{
    return event == OWN_EVENT_REQUESTS || event == OWN_EVENT_REQUEST_STATUS;
}

/* Each of its samples is one interval, with its whole stack. */
static inline bool own_event_is_interval(enum own_event event)
{
    return event < OWN_EVENT_SUM || event == OWN_EVENT_LOCK;
}

/* What a sum adds up. The first three are also what the first three events hold one of. */
enum own_kind {
    OWN_KIND_SOFTIRQ,
    OWN_KIND_HARDIRQ,
    OWN_KIND_TIMES,

    OWN_KIND_MACHINE,
    OWN_KIND_COUNTER, /* the rise of an enum machine_counter, by its name */
    OWN_KIND_LOCK,    /* this and the next are never stored, since those have events of their own */
    OWN_KIND_WAKEUP,
};

enum own_field {
    OWN_KIND,
    OWN_FLAGS,
    OWN_VECTOR,
    OWN_START,
    OWN_END,
    OWN_NS,
    OWN_COUNT,
    OWN_MIN_NS,
    OWN_MAX_NS,
    OWN_MAX_AT,
    OWN_OWN_NS,
    OWN_UNHANDLED,
    OWN_UNHANDLED_NS,
    OWN_RUN_QUEUE_NS,
    OWN_IO_NS,
    OWN_RUNNING_NS,
    OWN_FORMAT_VERSION,
    OWN_WALL_TIME,
    OWN_LOST_THREADS,
    OWN_LOST_SAMPLES,
    OWN_SLOW_NS,
    OWN_SOFTIRQ_SLOW_NS, /* and the next two: by enum own_kind */
    OWN_HARDIRQ_SLOW_NS,
    OWN_WAIT_SLOW_NS,
    OWN_THROTTLED_NS,
    OWN_WAKEUP_NS,
    OWN_LOCK_ADDRESS,
    OWN_LOCK_FLAGS,
    OWN_SITE,
    OWN_SPIN_NS,
    OWN_NET_SPIN_NS,
    OWN_SLEPT_NS,
    OWN_OWNER,
    OWN_TASK_FAILURES, /* and the next three: by enum lock_failure */
    OWN_STACK_FAILURES,
    OWN_TIME_FAILURES,
    OWN_DATA_FAILURES,
    OWN_WOKEN,
    OWN_PORT,
    OWN_QUEUED_NS,
    OWN_MERGED,
    OWN_SHIFT,
    OWN_LOST_CONNECTIONS,
    OWN_NAME, /* the first that is no number */
    OWN_OWNER_STACK,
    OWN_HISTOGRAM,
    OWN_CULPRITS,
    OWN_SLOW_REQUESTS,
    OWN_FIELD_COUNT,
};

enum own_flag {
    OWN_IS_DRAWN = 1 << 0, /* its stack stands for the thread's earlier sums, and for threads like it */
    OWN_IS_EXTRA = 1 << 1, /* only for the thread's own */
    OWN_THREAD_HAS_ENDED = 1 << 2,
    OWN_IS_OPEN = 1 << 3,     /* the recording ended first */
    OWN_IS_FOR_LOCK = 1 << 4, /* of the scheduler's waits: inside a lock wait */
    OWN_GAVE_UP = 1 << 5,     /* of lock waits */
    OWN_GOES_ON = 1 << 6,     /* never stored: the live view counts it in a later interval, and only its time here */
    /* Of sleep, and of I/O */
    OWN_IS_BLOCKED = 1 << 7,
    OWN_CALL_BITS = 0xf << 8, /* an enum sleep_call */
    OWN_IS_MUTEX = 1 << 12,
    OWN_IS_INFERRED = 1 << 13,    /* whether it is blocked, from another wait's stack */
    OWN_IS_UNSURE = 1 << 14,      /* a Java thread that is parked, for a lock or not */
    OWN_IS_PLAIN_FUTEX = 1 << 15, /* never stored: see record/futexes.h */
    OWN_WAS_FREE = 1 << 16,       /* of a mutex's release: the previous one's woken thread has found it so */
    OWN_SERVES_TCP = 1 << 17,     /* of a thread's times: it has read a request */
    OWN_IS_UPSTREAM = 1 << 18,
};
#define OWN_CALL_SHIFT 8

enum own_status_flag {
    OWN_IS_LAST = 1 << 0,
    OWN_HAS_ALL_THREADS = 1 << 1,
    OWN_MISSES_CPUS = 1 << 2,
    OWN_LACKS_WAIT_STACKS = 1 << 3,
    OWN_CLOCK_IS_TIMER = 1 << 4,
    /* Why records were lost. Without any of these, a log was full. */
    OWN_FILLED_LOG = 1 << 5,
    OWN_WAS_SKIPPED = 1 << 6,
    OWN_RAN_OUT_OF_LOGS = 1 << 7, /* only in files of recorders that had a log for each CPU */
    OWN_HAS_BLAME = 1 << 8,       /* and the calls of sleeps */
    OWN_LACKS_OPEN_STACKS = 1 << 9,
    OWN_LACKS_TCP_HOOKS = 1 << 10,
};

#define OWN_MORE_CPU "Give `record` more of a CPU, with nice or chrt."
const char *own_cure_for_losses(uint64_t status_flags);

enum own_lock_status_flag {
    OWN_FILTERS_LOCKS = 1 << 0,
    OWN_LACKS_SLAB_NAMES = 1 << 1,
    OWN_LACKS_VARIABLE_NAMES = 1 << 2,
};

#define OWN_MAX_NAME 96

/* A histogram is a list of these: the bucket, and its count with the low byte first. */
#define OWN_BUCKET_SIZE 3
#define OWN_MAX_PAYLOAD 4352

/* A field that the event lacks is 0. */
struct own_record {
    uint64_t values[OWN_NAME];
    const char *name; /* not terminated */
    size_t name_length;
    const unsigned char *histogram;
    size_t histogram_size;
    const unsigned char *owner_stack; /* addresses of 8 bytes, innermost first */
    size_t owner_stack_size;
    const unsigned char *culprits; /* see ownculprits.h */
    size_t culprits_size;
    const unsigned char *slow_requests; /* see ownrequests.h */
    size_t slow_requests_size;
};

/* The common fields come first. */
#define OWN_COMMON_FIELDS 4
struct own_description {
    struct offcpu_event event;
    struct offcpu_field fields[OWN_COMMON_FIELDS + OWN_FIELD_COUNT];
};

const char *own_counter_name(enum machine_counter counter);
/* MACHINE_COUNTER_COUNT for one that a later release has added. */
enum machine_counter own_counter_of(const struct own_record *record);

/* The description must not move afterwards. */
void own_describe(enum own_event event, struct own_description *description);
/* In this machine's byte order. The arrays must leave room for the numbers. Returns the size. */
size_t own_encode(enum own_event event, int32_t tid, const struct own_record *record,
                  unsigned char payload[OWN_MAX_PAYLOAD]);

struct own_layout {
    enum own_event event;
    struct payload_field fields[OWN_FIELD_COUNT];
    uint64_t numbers; /* a bit for each of them that is there, or has to be */
    bool is_struct;   /* a payload is a struct own_record in memory. No file can set this. */
};

/* Whether any of its events is the collector's */
bool own_is_recording(const struct offcpu_recording *recording);
bool own_has_event(const struct offcpu_recording *recording, enum own_event event);

/* Returns false for any other event. */
bool own_layout_init(struct own_layout *layout, const struct offcpu_event *event);
/* Returns false if a field lies outside the payload. An interval comes back as a sum of one. */
bool own_decode(const struct own_layout *layout, const struct payload *payload, struct own_record *record);
