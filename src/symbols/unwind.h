/*
 * Turns a sample's registers and dump into return addresses. Only addresses that lie in mapped code come out, so no
 * other word of the program can. A stack that does not reach its end gets CUT_STACK_ADDRESS as its last.
 */
#pragma once

#include "symbols/frame.h"

struct unwound {
    size_t count;
    uint64_t addresses[MAX_USER_FRAMES]; /* for the call chain */
    struct code_place places[MAX_USER_FRAMES];
};

struct sample_source {
    const char *architecture;
    uint64_t register_mask;
    const struct space *space;
    uint64_t time;
};

/* Of a sample without registers, it keeps as much of the kernel's walk along frame pointers as is code. */
void unwind(const struct sample_source *source, const struct sample_stack *stack, struct unwound *result);
