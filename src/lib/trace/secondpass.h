/* The second pass: gives a stack to each interval, and to each span that the first pass has planned. */
#pragma once

#include "sums/stacks.h"
#include "trace/firstpass.h"
#include "trace/insides.h"
#include "trace/stacksampler.h"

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
    unsigned kinds;
    struct second_pass_observer observer;
    struct threads threads;
    struct pairer pairer;
    struct stack_sampler stack_sampler;
    struct sum_stacks sum_stacks;
    struct insides insides;
    bool wants_waits;   /* the scheduler's, as spans without a row */
    bool wants_running; /* the clock's samples outside what is charged, as ACTIVITY_RUNNING */
    bool out_of_memory;

    size_t next_planned;
    struct event event;         /* of the current record */
    offcpu_stack stack_of_pair; /* of the interval that it has closed */
};

/* `kinds` has a bit for each kind. The pass must not move afterwards. */
void second_pass_init(struct second_pass *pass, struct first_pass *first, unsigned kinds,
                      const struct second_pass_observer *observer);
void second_pass_deinit(struct second_pass *pass);

/* Takes the records that the first pass took. */
int second_pass_feed(struct second_pass *pass, const struct offcpu_record *record);
int second_pass_finish(struct second_pass *pass);
void second_pass_note_borrowed_stacks(const struct second_pass *pass, struct messages *messages);

bool second_pass_charges(const struct second_pass *pass, const struct family *family);
/* No span begins more than this before the record that causes it. */
uint64_t second_pass_lag_ns(const struct second_pass *pass);
