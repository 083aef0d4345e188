/* A record, decoded to what it means for the later stages. */
#pragma once

#include "decode/catalog.h"
#include "model/kinds.h"
#include "model/rows.h"
#include "model/threadstate.h"

enum event_type {
    EVENT_OTHER,
    EVENT_ENTRY,
    EVENT_EXIT,
    EVENT_CALIBRATION, /* of the EVENT_ENTRY just before or after it */
    EVENT_UNPAIRABLE,  /* an entry or exit that is thinned, or of an event that was not chosen */
    EVENT_RAISE,
    EVENT_LOCK_BEGIN,
    EVENT_LOCK_END,
    EVENT_LOCK_RELEASE,
    EVENT_OWN, /* a record of the BPF collector, which sums/sum.h reads */
    EVENT_BAD_PAYLOAD,
    EVENT_SCHED_SWITCH,
    EVENT_WAKEUP, /* of the thread `subject`, or of none that is of use if that is 0 */
    EVENT_SWITCH_OUT,
    EVENT_SWITCH_IN,
    EVENT_THREAD_START,
    EVENT_THREAD_END,
    EVENT_COMM,
    EVENT_LOST,
};

enum softirq_flag {
    SOFTIRQ_FLAG_UNKNOWN,
    SOFTIRQ_FLAG_CLEAR,
    SOFTIRQ_FLAG_SET,
};

struct event {
    enum event_type type;
    uint64_t ordinal;                   /* the record's position; the same in both passes */
    struct offcpu_place place;          /* as recorded: the tid of a reaped thread is -1 */
    int32_t tid;                        /* also for a reaped thread, if the payload has it */
    const struct offcpu_record *record; /* valid only while the event is being handled */
    struct thread *thread;
    bool repeats_switch; /* another copy of sched_switch has reported this switch */
    /* The second pass sets these two. */
    bool is_charged;  /* the time of its family's intervals is sent with stacks */
    bool awaits_exit; /* an entry that will be paired */

    const struct thread *woken; /* if this has ended its sleep */

    /* Samples only */
    int32_t kernel_tid; /* from the payload, or 0. In a PID namespace it differs from the other two. */
    const struct event_info *info;
    uint64_t cost;
    uint64_t subject;
    uint32_t detail; /* a lock's flags, a return value, or the state in which a thread leaves its CPU */
    uint8_t context; /* TRACE_FLAGS_OF_CONTEXT, if the softirq flag is known */
    enum softirq_flag softirq_flag;
    struct offcpu_row *row; /* NULL if the sample does not name its interval */

    /* A pass can set these on an entry, and finds them again in its interval. */
    offcpu_stack stack;
    enum softirq_origin origin;
    const struct site *site;
};

/* Also tracks the event's thread. */
int event_decode(struct event *event, const struct catalog *catalog, struct rows *rows, struct threads *threads,
                 const struct offcpu_record *record);

/* A sample of the clock */
static inline bool event_is_tick(const struct event *event)
{
    return event->info && event->info->role == ROLE_CLOCK;
}

static inline struct span span_at(const struct event *event, enum span_type type, unsigned feeds)
{
    struct span span = {.type = type, .feeds = feeds, .place = event->place, .thread = event->thread};
    span.place.tid = event->tid;
    return span;
}

/* Whether an interrupt at this event holds up an ordinary thread. */
static inline bool event_delays_thread(const struct event *event)
{
    return event->place.tid > 0 && !event->thread->serves_interrupts && !event->thread->ended_at;
}

/* A recording of some threads gets their wake-ups as samples of the waker, which may be any thread at all. */
static inline bool event_may_be_strangers(const struct threads *threads, const struct event *event)
{
    return event->type == EVENT_WAKEUP && threads->declared.scope != OFFCPU_SCOPE_CPU;
}
