/*
 * Cuts a stack dump where the frames of a main thread end. Beyond lie only the arguments, the environment and random
 * padding, which are often most of the dump.
 */
#pragma once

#include "perfdata/records.h"

/* Those of recent processes. A zeroed one is empty. */
struct stack_starts {
    struct stack_start {
        int32_t pid;
        uint64_t address;
    } slots[1024];
};

/* An address of 0 makes it unknown. */
void stack_starts_set(struct stack_starts *starts, int32_t pid, uint64_t address);
void stack_starts_cut(const struct stack_starts *starts, int32_t pid, struct sample_stack *stack);
