/* Sends a consumer the spans of a recording: most from the first pass, those with user stacks from the second. */
#pragma once

#include "trace/secondpass.h"
#include "trace/stacknames.h"

struct span_source {
    struct consumer consumer;
    struct first_pass *first; /* to be set to the pass that has this consumer */

    bool has_second_pass;
    bool follows_events; /* else the second pass only picks out the records of the slowest intervals */
    uint64_t second_ordinal;
    uint64_t next_wanted_ordinal; /* of such a record; stale once `second_ordinal` has reached it */
    struct second_pass second;
    struct stack_names stack_names;
};

/* The source must not move afterwards. */
void span_source_init(struct span_source *source, const struct span_request *request, const struct span_sink *sink);
void span_source_deinit(struct span_source *source);

/* Valid once the first pass has finished. */
unsigned span_source_kinds_for_second_pass(const struct span_source *source);
bool span_source_needs_second_pass(const struct span_source *source);
/* `unwinder` may be NULL. */
void span_source_begin_second_pass(struct span_source *source, const struct offcpu_unwinder *unwinder);
int span_source_feed_second_pass(struct span_source *source, const struct offcpu_record *record);
bool span_source_skip_in_second_pass(struct span_source *source, uint64_t record_count);

bool span_source_ran_out_of_memory(const struct span_source *source);
