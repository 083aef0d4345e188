/* The first pass over a BPF recording: adds the sums to the rows, and sends their spans. */
#pragma once

#include "base/messages.h"
#include "model/source.h"
#include "sums/sum.h"

/* Set the sink, and zero the rest. */
struct sum_totals {
    struct span_sink sink;
    struct own_record status; /* the latest; only its numbers */
    uint64_t status_time;
    struct table lives;
    uint64_t invalid_count;
    uint64_t longest_ns; /* from a sum's start to its record */
    uint64_t longest_hidden_ns[STALL_CLASS_COUNT];
};

void sum_totals_deinit(struct sum_totals *totals);

/* The event must be an EVENT_OWN. */
int sum_totals_take(struct sum_totals *totals, const struct event *event, const struct catalog *catalog,
                    struct rows *rows);
/* Sends the threads' lives. */
void sum_totals_finish(const struct sum_totals *totals, const struct threads *threads, struct rows *rows,
                       bool lacks_records);

bool sum_totals_are_readable(const struct sum_totals *totals);
void sum_totals_cover(const struct sum_totals *totals, struct coverage *coverage);
void sum_totals_warn(const struct sum_totals *totals, struct messages *messages);
/* sum_totals_warn() leaves out that of the waits, which only some consumers show. */
void sum_totals_note_threshold(const struct sum_totals *totals, enum own_kind kind, struct messages *messages);
