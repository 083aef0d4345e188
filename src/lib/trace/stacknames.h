/* Names the stacks of the second pass, which are those that hotspot would show. */
#pragma once

#include "model/source.h"
#include "model/threads.h"

struct stack_names {
    const struct span_request *request;
    struct texts *texts;
    struct offcpu_unwinder unwinder; /* zeroed if there are no stacks */
    struct table known;
    bool out_of_memory;
};

/* The span's site, with the caller and the frames of its stack. */
struct site stack_names_site(struct stack_names *names, const struct span *span);
