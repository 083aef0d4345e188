/* Sends a consumer the spans of a traced recording: most from the first pass, those with user stacks from the second.
 */
#pragma once

#include "trace/locksites.h"
#include "trace/raises.h"
#include "trace/secondpass.h"
#include "trace/stacknames.h"

struct span_source {
    struct span_request request;
    struct span_sink sink;
    struct first_pass *first;

    struct texts texts;
    struct raises raises;
    struct stack_memo origins;

    enum softirq_origin origin_of_exit;
    struct lock_sites lock_sites;
    bool has_handler_symbols;

    /* With a time range, these see time stand still outside it, which cuts the intervals at its ends. */
    struct threads range_threads;
    struct pairer range_pairer;

    bool has_second_pass;
    bool follows_events; /* in that pass, which otherwise only picks the records of the slowest */
    uint64_t second_ordinal;
    uint64_t next_wanted_ordinal; /* out of date unless it is beyond that */
    struct second_pass second;
    struct stack_names stack_names;
};

/* The source must not move afterwards. */
void span_source_init(struct span_source *source, const struct span_request *request, const struct span_sink *sink);
void span_source_deinit(struct span_source *source);

/* The first pass calls these four. An event comes before it is paired. */
int span_source_take_event(struct span_source *source, struct event *event);
void span_source_take_interval(struct span_source *source, const struct interval *interval);
void span_source_describe_lock(void *context, const struct event *event, struct sum *sum);
void span_source_finish(struct span_source *source);

/* Valid once the first pass has finished. */
struct coverage span_source_coverage(const struct span_source *source);
unsigned span_source_kinds_for_second_pass(const struct span_source *source);
bool span_source_needs_second_pass(const struct span_source *source);
/* `unwinder` may be NULL. */
void span_source_begin_second_pass(struct span_source *source, const struct offcpu_unwinder *unwinder);
int span_source_feed_second_pass(struct span_source *source, const struct offcpu_record *record);
bool span_source_skip_in_second_pass(struct span_source *source, uint64_t record_count);

bool span_source_ran_out_of_memory(const struct span_source *source);
