/*
 * Keeps the CPU time that the machine's stacks cost within a budget. The samplers' budgets and the clocks are each
 * CPU's, so this tells them all how often to halve theirs. Only stacks get fewer: what is not drawn goes into the sums.
 */
#pragma once

#include "bpf/shared.h"

#include <stdint.h>

#define MAX_STACK_SHIFT 6
/* Rings also fill while the loader is held up, which fewer stacks do not cure. */
#define MAX_SHIFT_FOR_ROOM 3
/* A sampler takes 5 epochs to halve its period, and only then shows what a lower shift sends. */
#define CALM_EPOCHS 8

/* Set the first, zero the rest, and add to the next two. */
struct stack_rate {
    uint64_t budget_ns; /* for an epoch */
    /* Since the latest review */
    uint64_t spent_ns;
    uint64_t cut_dumps;

    uint64_t epoch;
    uint64_t settled_epoch; /* the first in which the samplers use this shift */
    uint64_t calm_epochs;
    uint32_t shift;
};

/*
 * To copy, unwind, name and store one. It is worked out from the dump's size, since a measured time would include the
 * loading of symbols and the sums, which fewer stacks do not cure.
 */
uint64_t stack_cost_ns(uint64_t dump_bytes);
/* What eight busy CPUs send with ordinary stacks, and a clock of that frequency */
uint64_t machine_stack_budget_ns(uint64_t frequency);
/* Call it whenever all before `time` has been counted. */
void stack_rate_review(struct stack_rate *rate, uint64_t time);
