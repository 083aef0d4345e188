/* The second pass: has the source send its spans again, each with a stack. */
#pragma once

#include "incidents/inquiry.h"
#include "trace/firstpass.h"
#include "trace/insides.h"

struct second_pass_observer {
    void *context;
    /* As in offcpu_host. */
    offcpu_stack (*current_stack)(void *context, size_t skipped_frames);
    /* Not in time order: see second_pass_lag_ns(). */
    void (*take_span)(void *context, const struct span *span);
    /* The others may be NULL. This gets each entry of a charged family, paired or not, with its final stack. */
    void (*closed)(void *context, const struct event *entry, offcpu_stack stack);
    const struct site *(*lock_site)(void *context, const struct event *begin);
    /* That many of the innermost frames. With it, softirqs are sent in parts that have an `inside`. */
    offcpu_stack (*current_inside)(void *context, size_t frame_count);
};

struct second_pass {
    struct first_pass *first;
    const struct source *source;
    void *state; /* the source's; NULL when out of memory */
    unsigned kinds;
    struct second_pass_observer observer;
    struct threads threads;
    struct insides insides;
    struct inquiry inquiry; /* its `feeds` need `wants_waits` */
    bool wants_waits;       /* the scheduler's, as spans without a row */
    bool wants_running;     /* the clock's samples outside what is charged, as ACTIVITY_RUNNING */
    bool out_of_memory;

    struct event event;         /* of the current record */
    offcpu_stack stack_of_pair; /* of the interval that it has closed */
};

/*
 * `kinds` has a bit for each kind. The pass must not move afterwards. After a failure, feeding and finishing it fail
 * too. A zeroed one can be deinitialized.
 */
int second_pass_init(struct second_pass *pass, struct first_pass *first, unsigned kinds,
                     const struct second_pass_observer *observer);
void second_pass_deinit(struct second_pass *pass);

/* Takes the records that the first pass took. */
int second_pass_feed(struct second_pass *pass, const struct offcpu_record *record);
int second_pass_finish(struct second_pass *pass);
void second_pass_note_borrowed_stacks(const struct second_pass *pass, struct messages *messages);
/* No span begins more than this before the record that causes it. */
uint64_t second_pass_lag_ns(const struct second_pass *pass);

/* For the sources */

static inline bool second_pass_charges(const struct second_pass *pass, enum offcpu_kind kind)
{
    return pass->kinds & 1U << kind;
}

/* A span_sink, whose context is the pass. */
void second_pass_send(void *context, const struct span *span);
/* The current record's stack. `row` is that of the time that may be charged to it, or NULL. */
offcpu_stack second_pass_stack(struct second_pass *pass, const struct offcpu_row *row, size_t skipped_frames);

/* What the source knows of a sample of the clock. One inside a charged interval must not count as running too. */
enum tick_place {
    TICK_BY_ITS_STACK, /* only its stack can show an interrupt */
    TICK_IN_INTERVAL,
    TICK_OUTSIDE_INTERVALS, /* whatever its stack shows */
};

bool second_pass_wants_tick(struct second_pass *pass, const struct event *event);
/* Takes the current event. */
int second_pass_take_tick(struct second_pass *pass, const struct context *context, enum tick_place place);
