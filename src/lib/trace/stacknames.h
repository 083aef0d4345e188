/* Names the stacks of the second pass, which are those that hotspot would show. */
#pragma once

#include "model/source.h"
#include "trace/stackfaults.h"

struct stack_names {
    const struct span_request *request;
    struct texts *texts;
    struct offcpu_unwinder unwinder; /* zeroed if there are no stacks */
    struct table known;
    struct table spelled;
    struct table of_culprits;
    struct table inside_ids;
    struct array insides;       /* their texts, by id minus 1 */
    struct stack_faults faults; /* of the stacks of spans */
    bool out_of_memory;
};

void stack_names_deinit(struct stack_names *names);

/* The site's frames begin with the thread's name, which may be NULL. */
struct site stack_names_of(struct stack_names *names, offcpu_stack stack, const char *thread_name);
/* The span's site, with the caller and the frames of its stack. */
struct site stack_names_site(struct stack_names *names, const struct span *span);
/* For a part of an incident: with its `path`, and its culprit's stack. */
struct site stack_names_of_part(struct stack_names *names, const struct span *span);
void stack_names_add_culprit(struct stack_names *names, offcpu_stack stack, struct site *site);
/* An id of our own for a span's `inside`: that many of the record's innermost kernel frames. */
offcpu_stack stack_names_inside(struct stack_names *names, const struct offcpu_record *record, size_t frame_count);
