/* What a consumer asks of a source of spans, and what the source declares at its end. */
#pragma once

#include "model/calltree.h"
#include "model/lockflags.h"
#include "model/rows.h"
#include "model/span.h"

/* Names are costly, so a source finds only those that are wanted. */
struct span_request {
    unsigned kinds;
    unsigned kinds_with_stacks; /* these must feed FEEDS_STACKS */
    bool wants_callers;
    bool wants_frames;
    bool wants_kernel_frames;
    bool wants_lock_symbols;
    bool wants_lock_sites; /* of waits that the kernel counted: both callers, and the lock's name */
    bool wants_handlers;
    bool wants_modes;
    bool wants_waits;                  /* even from a recording that has nothing else */
    bool wants_wait_stacks;            /* and `functions` and `innermost` in every site */
    bool wants_wall_stacks;            /* of all the time: those of waits, of running, and the insides of softirqs */
    struct call_tree *call_tree;       /* gets every stack that is named, for a site's `node`; or NULL */
    const struct table *stack_records; /* keyed by ordinal, for FEEDS_SLOWEST_STACKS; or NULL */
    /* Intervals that feed the threads' times are cut at these. */
    uint64_t from;
    uint64_t to;
};

/* Of lock waits that the kernel counted */
struct lock_coverage {
    bool is_counted;
    bool is_filtered;
    uint64_t failures[LOCK_FAILURE_COUNT];
    const char *delayed_lock; /* NULL unless the recorder disturbed the machine */
    uint64_t delay_ns;
    uint64_t delay_count;
};

struct coverage {
    const char *source; /* "bpf", "perf" or "ftrace" */
    const struct rows *rows;
    uint64_t start;
    uint64_t end;
    bool measures_kind[KIND_COUNT]; /* so a kind without rows had no interval */
    bool lacks_records;
    bool has_switches;
    bool has_wait_reasons;
    bool has_sums;     /* and with them ACTIVITY_ALIVE, ACTIVITY_THROTTLED, FEEDS_MACHINE and the machine's counters */
    bool has_blocked;  /* sleeps have their calls, and are blocked or idle */
    bool has_requests; /* they were counted, even if there was none */
    bool lacks_requests;
    bool guesses_io; /* every uninterruptible sleep is taken for it */
    bool has_modes;
    bool lacks_ticks;           /* some of the clock's samples were lost */
    bool is_clock_maskable;     /* it may be silent while interrupts are off */
    double ns_per_tick_weight;  /* 0 if unknown */
    uint64_t wall_clock_offset; /* from the recording's clock to the time since 1970; 0 if unknown */
    bool misses_cpus;
    bool misses_hardirqs;         /* some have no tracepoint */
    bool has_all_threads;         /* of the recorded CPUs */
    bool measures_recording_cost; /* measured softirqs include the recorder's own work */
    bool samples_lack_counts;
    uint64_t mean_sample_ns;                       /* of a SPAN_SAMPLE */
    uint64_t longest_hidden_ns[STALL_CLASS_COUNT]; /* no interval that is only in a sum is longer */
    const uint64_t *quality;                       /* for each offcpu_reason */
    struct lock_coverage locks;
};

/* Of an amount that is spread evenly from the span's start to its end. */
uint64_t part_between(const struct span *span, uint64_t amount, uint64_t from, uint64_t to);

static inline uint64_t part_in_range(const struct span *span, uint64_t amount, const struct span_request *request)
{
    return part_between(span, amount, request->from, request->to);
}
