/*
 * The second pass over a BPF recording: gives each sum a stack.
 *
 * The collector draws intervals in proportion to time, and closes the thread's sum at each. So a sum takes the stack of
 * the next interval that was drawn for its thread and row, or reason and call of waiting. If none comes in time, it
 * takes the previous one. A thread that has none, such as a short one, takes that of another thread with its name in
 * its process. Lock waits take only the stack of one with the same kernel stack.
 */
#pragma once

#include "sums/shares.h"

/* How long a sum waits for its stack. The whole output waits with it. */
#define MAX_SUM_WAIT_NS 2000000000

struct waiting_sum;

/* Set the sink, and the shares' threads if the recording has culprits. Zero the rest. */
struct sum_stacks {
    struct span_sink sink;
    struct shares shares;
    struct table by_thread;
    struct table by_name;
    struct waiting_sum *oldest;
    struct waiting_sum *newest;

    /* Of interrupts */
    uint64_t total_ns;
    uint64_t borrowed_ns;
    uint64_t stackless_ns;
};

void sum_stacks_deinit(struct sum_stacks *stacks);

/* `stack` is that of a single interval, or the kernel's part for a sum of lock waits. Waits are sent in their parts,
 * which have no row. */
int sum_stacks_add(struct sum_stacks *stacks, const struct sum *sum, offcpu_stack stack);
void sum_stacks_advance(struct sum_stacks *stacks, uint64_t now);
