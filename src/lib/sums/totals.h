/* The first pass over a BPF recording: adds the sums to the rows, and sends their spans. */
#pragma once

#include "sums/locks.h"
#include "sums/requests.h"

/* Sets the site of a sum of lock waits, and its owner. */
struct lock_describer {
    void *context;
    void (*describe)(void *context, const struct event *event, struct sum *sum);
};

/* Set the first five, and zero the rest. */
struct sum_totals {
    struct span_sink sink;
    struct lock_describer lock_describer;
    const struct catalog *catalog;
    struct rows *rows;
    const uint64_t *cut_at; /* the end of an interval of the live view; 0 while there is none */
    struct lock_totals locks;
    struct request_totals requests;
    struct own_record status; /* the latest; only its numbers */
    uint64_t status_time;
    struct table lives;
    uint64_t running_ns; /* of all threads */
    uint64_t hardirq_count;
    uint64_t untraced_raises;
    uint64_t unsure_ns;
    uint64_t invalid_count;
    uint64_t longest_ns; /* from a sum's start to its record */
    uint64_t longest_hidden_ns[STALL_CLASS_COUNT];
};

void sum_totals_deinit(struct sum_totals *totals);

/* The event must be an EVENT_OWN. */
int sum_totals_take(struct sum_totals *totals, const struct event *event);
/* As sum_read(), but a lock wait is cut to the recording. */
enum sum_result sum_totals_read(const struct sum_totals *totals, struct sum *sum, const struct event *event);
/* Sends the threads' lives, and marks the rows' biases. */
void sum_totals_finish(const struct sum_totals *totals, const struct threads *threads, bool is_damaged);

bool sum_totals_are_readable(const struct sum_totals *totals);
bool sum_totals_have_blame(const struct sum_totals *totals);
void sum_totals_cover(const struct sum_totals *totals, struct coverage *coverage);
void sum_totals_warn(const struct sum_totals *totals, struct messages *messages);
/* sum_totals_warn() leaves this out, since only some consumers show single waits. */
void sum_totals_note_threshold(const struct sum_totals *totals, enum own_kind kind, struct messages *messages);
