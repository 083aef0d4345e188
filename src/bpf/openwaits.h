/* The stacks and culprits of the waits that have not ended. */
#pragma once

#include "bpf/program.h"
#include "perfdata/samplestack.h"

/* Both are valid only during the call. The stack is zeroed if there is none. */
typedef void open_wait_taker(void *context, const struct open_wait *wait, const struct sample_stack *stack);

/* For those that began before `end`. Before Linux 5.18, it finds none. */
void program_list_open_waits(const struct program *program, uint64_t end, open_wait_taker *take, void *context);
