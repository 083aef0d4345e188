/* Takes the collector's own programs, and the kernel's way to them, out of kernel stacks. */
#pragma once

#include "perfdata/samplestack.h"
#include "symbols/kernelsymbols.h"

#define KNOWN_FRAME_BITS 12

/* Set the first two, and zero the rest. */
struct own_code {
    const struct kernel_symbols *functions;
    struct array programs; /* of struct address_range */
    /* Recent addresses. Finding a name and matching it would cost more than all else that a sample needs. */
    struct known_frame {
        uint64_t address;
        unsigned traits;
    } known[1 << KNOWN_FRAME_BITS];
};

struct frame_room {
    uint64_t frames[MAX_KERNEL_FRAMES];
};

/* Each run of such frames becomes the one frame PROFILER_FRAME. The stack moves to `room`. */
void fold_own_frames(struct own_code *code, struct sample_stack *stack, struct frame_room *room);
/* The same, for a stack that one of the programs has taken. It then ends at the tracepoint. */
void drop_own_frames(struct own_code *code, struct sample_stack *stack, struct frame_room *room);
