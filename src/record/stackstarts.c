#include "record/stackstarts.h"

#include "bpf/ring.h"

/* A loader that was run as a program moves the stack pointer up, past its own arguments. */
#define MARGIN 128

static size_t slot_of(const struct stack_starts *starts, int32_t pid)
{
    return (uint32_t)pid % (sizeof(starts->slots) / sizeof(*starts->slots));
}

void stack_starts_set(struct stack_starts *starts, int32_t pid, uint64_t address)
{
    starts->slots[slot_of(starts, pid)] = (struct stack_start){pid, address};
}

void stack_starts_cut(const struct stack_starts *starts, int32_t pid, struct sample_stack *stack)
{
    const struct stack_start *start = &starts->slots[slot_of(starts, pid)];
    if (start->pid != pid || !start->address || stack->register_count <= 1)
        return;
    /* The first word is the ABI. For another thread's stack, the depth is huge. */
    uint64_t depth = start->address - stack->registers[1 + STACK_POINTER_INDEX];
    if (depth < stack->size && depth + MARGIN < stack->size)
        stack->size = depth + MARGIN;
}
