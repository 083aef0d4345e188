/* The state of the source that reads the kernel's tracepoints. Only its own files include this. */
#pragma once

#include "pair/pairer.h"
#include "scale/scaler.h"
#include "trace/longwaits.h"
#include "trace/raises.h"
#include "trace/secondpass.h"
#include "trace/stacksampler.h"

/* Of the first pass */
struct tracepoints {
    struct first_pass *pass;
    struct pairer pairer;
    struct scaler scaler;
    struct plan plan;

    uint64_t pair_count;
    bool skips_wait_stacks;        /* sched_switch is thinned */
    bool has_skipping_samples;     /* a period above 1 in an event that promised every sample */
    uint64_t longest_interval_ns;  /* from an entry to its exit, without those below */
    struct table long_waits;       /* only without a consumer */
    struct array unpaired_entries; /* their ordinals, sorted at the end */

    /* The rest is only for a consumer. */
    struct raises raises;
    struct stack_memo origins;
    enum softirq_origin origin_of_exit;
    /* With a time range, these see time stand still outside it, which cuts the intervals at its ends. */
    struct threads range_threads;
    struct pairer range_pairer;
};

/* Of the second pass */
struct tracepoint_stacks {
    struct pairer pairer;
    struct stack_sampler sampler;
    size_t next_planned;
};

static inline bool tracepoints_can_charge(const struct tracepoints *source, const struct family *family)
{
    return family_is_pairable(family) && !source->has_skipping_samples;
}

static inline uint64_t tracepoints_orphan_count(const struct tracepoints *source)
{
    return source->pairer.quality[OFFCPU_MISSING_ENTRY] + source->pairer.quality[OFFCPU_MISSING_EXIT];
}

/* Each thread can be in a wait when the recording starts, which leaves an end without a begin. */
#define HARMLESS_MISSING_ENDS 32

static inline bool tracepoints_lack_many_waits(const struct tracepoints *source)
{
    return source->pairer.quality[OFFCPU_LOCK_MISSING_END] > HARMLESS_MISSING_ENDS;
}

/* Each sample of the clock stands for one period, and a throttle for the periods that were not sampled. */
static inline double tracepoints_throttled_clock_share(const struct tracepoints *source)
{
    double throttled_ns = (double)source->pass->throttles.clock_ns;
    return throttled_ns > 0 ? throttled_ns / (throttled_ns + clock_sampled_ns(&source->scaler.clock)) : 0;
}

static inline int compare_ordinals(const void *first, const void *second)
{
    return COMPARE(*(const uint64_t *)first, *(const uint64_t *)second);
}

/* tracepointspans.c: the spans for the consumer, which must exist. An event comes before it is paired. */
void tracepoint_spans_init(struct tracepoints *source);
void tracepoint_spans_deinit(struct tracepoints *source);
int tracepoint_spans_take_event(struct tracepoints *source, struct event *event);
void tracepoint_spans_take_interval(struct tracepoints *source, const struct interval *interval);
void tracepoint_spans_finish(struct tracepoints *source);

/* tracepointstacks.c: the second pass of struct source */
void tracepoint_stacks_init(struct second_pass *pass);
void tracepoint_stacks_deinit(struct second_pass *pass);
int tracepoint_stacks_take(struct second_pass *pass, struct event *event);
void tracepoint_stacks_finish(struct second_pass *pass);
void tracepoint_stacks_note_borrowed(const struct second_pass *pass, struct messages *messages);
uint64_t tracepoint_stacks_lag_ns(const struct second_pass *pass);

/* scalewarnings.c: where softirq time that was not measured comes from, and how far to trust it */
void warn_about_scaling(const struct tracepoints *source);
/* tracepointwarnings.c: events that are missing or thinned */
void warn_about_tracepoints(const struct tracepoints *source);
