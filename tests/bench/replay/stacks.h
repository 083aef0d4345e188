/* Real registers and stacks of this process, as the kernel would dump them. */
#pragma once

#include "bpf/ring.h"

#define STACK_COUNT 256
#define REGISTER_COUNT __builtin_popcountll(USER_REGISTERS)
#define MAX_DUMP_BYTES 16384

struct taken_stack {
    uint64_t registers[REGISTER_COUNT];
    uint64_t address;
    uint32_t depth;
    char bytes[MAX_DUMP_BYTES];
};

/* Each has other callers, 10 to 40 of them, and all lead to main(). Call it on the main thread. */
void take_stacks(struct taken_stack stacks[STACK_COUNT]);
