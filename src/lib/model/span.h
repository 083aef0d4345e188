/*
 * The one record between sources and consumers. A source turns whatever it reads into spans, and says with `feeds`
 * which results each may enter. For each result, it sends every nanosecond once.
 */
#pragma once

#include "model/calls.h"
#include "model/causes.h"
#include "model/culprits.h"
#include "model/kinds.h"
#include "model/requests.h"

struct thread;

enum span_type {
    SPAN_INTERVAL, /* one measured softirq, hardirq or lock wait */
    SPAN_SUM,      /* `count` measured intervals */
    SPAN_SAMPLE,   /* stands for time that was not recorded, and so has a sampling error */
    SPAN_ACTIVITY, /* a stretch of a thread's wall time, of which `net_ns` went to the activity */
};

enum span_feed {
    FEEDS_TOTALS = 1 << 0,   /* lines that need no user stack */
    FEEDS_STACKS = 1 << 1,   /* lines that do, and hotspot */
    FEEDS_LENGTHS = 1 << 2,  /* with either of these: percentiles, maxima and histograms */
    FEEDS_FAILURES = 1 << 3, /* likewise: `has_failed` is known */
    FEEDS_SLOWEST = 1 << 4,
    FEEDS_THREAD_TIMES = 1 << 5,
    FEEDS_LATENCIES = 1 << 6, /* it runs from a softirq's raise to its entry */
    FEEDS_HANDLERS = 1 << 7,  /* `net_ns` is only a weight, by which a softirq's total is shared out */
    FEEDS_MACHINE = 1 << 8,   /* one vector or counter of one CPU, whoever ran there; it has no row and no thread */
    FEEDS_MODES = 1 << 9,     /* a tick of the clock in ACTIVITY_USER or ACTIVITY_KERNEL; `net_ns` is its weight */
    FEEDS_SLOWEST_STACKS = 1 << 10,   /* only the `site` of a `stack_record` that was asked for */
    FEEDS_BLAME = 1 << 11,            /* a part of a wait, which has one culprit */
    FEEDS_SLOWEST_CULPRITS = 1 << 12, /* only the `blame` of a wait that has fed FEEDS_SLOWEST */
    FEEDS_REQUESTS = 1 << 13,         /* `requests`, which have no row and no thread */
    FEEDS_INCIDENTS = 1 << 14,        /* a part of an `incident`, with its `cause`; a SPAN_SAMPLE is estimated */
    FEEDS_SLOW_REQUESTS = 1 << 15,    /* likewise, but its time counts once for each request that waited for it */
    FEEDS_TCP_SERVERS = 1 << 16,      /* only its `thread`, which has read a request */
};

/* What the clock did during an interval. */
enum __attribute__((packed)) ticking {
    TICKING_UNKNOWN,
    TICKING_WENT_ON,
    TICKING_STOPPED,
    TICKING_WAS_MASKED, /* it stopped, but so do most clocks whenever interrupts are off */
};

enum softirq_origin {
    ORIGIN_UNKNOWN,
    ORIGIN_OWN_CALL,  /* the thread's system call enabled bottom halves */
    ORIGIN_INTERRUPT, /* it ran on the way out of a hardirq */
    ORIGIN_DAEMON,    /* ksoftirqd or ktimers */
};

/* Where in the code a span lies. Each text is NULL unless it was asked for and is known. Equal ones share an address.
 */
struct site {
    const char *caller;
    const char *frames;        /* the thread's name and its functions, outermost first, joined by ';' */
    const char *functions;     /* those without the name */
    const char *innermost;     /* the few of those that say most, innermost first */
    const char *inside;        /* the kernel's functions above a softirq's leaf, outermost first */
    const char *kernel_frames; /* of a lock wait, joined likewise */
    const char *lock_symbol;
    const char *program_caller; /* of lock waits that the kernel counted, whose `caller` is the kernel's */
    const char *named_caller;   /* with `functions`: one that a sentence can name */
    const char *path;           /* of a part of an incident: the program's functions and its call, outermost first */
    /* With `functions`: what they say about a sleep. A site is a key, and so has no padding. */
    uint32_t call;
    uint32_t is_in_mutex;
    uint64_t node; /* in the request's call tree */
    /* Of the culprit's stack */
    const char *culprit_functions;
    const char *culprit_caller;
};

/* One, or all those of a sum. */
struct lock_wait {
    uint64_t address;
    uint64_t kernel_stack; /* if the kernel counted it: equal for equal stacks */
    uint64_t total_ns;
    bool is_counted;
    uint32_t flags;
    bool is_unfinished;
    uint64_t spin_ns;           /* with the interrupts inside it, which the span's net time leaves out */
    uint64_t slept_ns;          /* by the context switches */
    uint64_t meant_to_sleep_ns; /* by the flags of its phases, for recordings without switches */
    const struct thread *owner; /* NULL if unknown; its id is -1 if it was not recorded */
    const char *owner_frames;
};

#define NETFILTER_HANDLER "netfilter"

struct handler_sample {
    const char *softirq;
    const char *handler;
    bool is_recording_cost; /* the sample hit the recorder's own code */
};

#define FIRST_COUNTER 64

/* What was counted in the kernel, besides the count and the time. */
struct sum_details {
    uint64_t vector; /* FEEDS_MACHINE only: or FIRST_COUNTER plus an enum machine_counter */
    uint64_t min_ns;
    uint64_t max_ns;
    uint64_t max_at;
    uint64_t own_ns; /* of softirqs; the rest has landed */
    uint64_t failed;
    uint64_t failed_ns;
    struct histogram_count {
        uint32_t bucket; /* see histogram.h */
        uint32_t count;
    } * buckets; /* none if the count is 1 */
    size_t bucket_count;
};

struct blame {
    const struct culprit *by; /* or NULL */
    offcpu_stack stack;
    float worth_ns; /* if chance has chosen it: `net_ns` times this is the span's share of the variance */
};

/* `site`, `wait`, `sum`, `handler` and `requests` may be NULL, and are valid only during the call that passes the span.
 */
struct span {
    enum span_type type;
    unsigned feeds;

    /* The kind and the name. Once the source has finished, also the method, error and lower bound of their total. */
    const struct offcpu_row *row;
    const struct lock_wait *wait;
    union {
        const struct handler_sample *handler;
        const struct request_details *requests;
        const struct incident *incident;
    };
    const struct sum_details *sum;
    enum softirq_origin origin;
    enum activity activity;
    struct blame blame; /* FEEDS_SLOWEST: for the largest part */

    struct offcpu_place place; /* at its start */
    uint64_t end;              /* of an interval, a sum or an activity */
    const struct thread *thread;
    const struct site *site;
    offcpu_stack stack;
    offcpu_stack inside;   /* of a softirq: what a clock sample found above its leaf */
    uint64_t stack_record; /* FEEDS_SLOWEST: the ordinal of the record with its own stack, or 0 */
    enum ticking ticking;  /* likewise */
    bool is_throttled;     /* likewise: mostly ACTIVITY_THROTTLED */
    bool is_unfinished;    /* likewise: one of the scheduler's waits that was open at the end */

    enum cause cause;
    uint8_t call;           /* an enum sleep_call */
    bool is_split;          /* its parts come too, by culprit */
    bool delays_thread;     /* it held up an ordinary thread, not the idle task or ksoftirqd */
    bool has_failed;        /* a handler found nothing to do, or a wait ended without the lock */
    bool has_sampled_stack; /* some of its row has no stack of its own, so any split by stack is scaled */
    uint64_t net_ns;
    uint64_t count;           /* of intervals; 0 if unknown */
    double borrowed_worth_ns; /* with a borrowed stack: `net_ns` times this is the span's share of the variance */
};

struct span_sink {
    void *context;
    void (*take)(void *context, const struct span *span);
};

static inline void span_send(const struct span_sink *sink, const struct span *span)
{
    sink->take(sink->context, span);
}

/* What it adds to its row. A lock's row has the whole wait, although only the spinning is net time. */
static inline uint64_t span_listed_ns(const struct span *span)
{
    return span->wait ? span->wait->total_ns : span->net_ns;
}

/* The frame above the wait's own, or NULL. A disk's interrupt would say nothing there. */
static inline const char *span_culprit_frame(const struct span *span)
{
    const struct culprit *by = span->blame.by;
    return by && (span->activity != ACTIVITY_IO_WAIT || by->key.reason == BLAME_MEMORY) ? by->frame : NULL;
}

/* The slowest are found for each kind of interval, and for each wait that is a stall. */
#define STALL_CLASS_COUNT ((size_t)KIND_COUNT + PART_COUNT)
static inline size_t span_stall_class(const struct span *span)
{
    return span->row ? (size_t)span->row->kind : KIND_COUNT + (size_t)span->activity;
}
