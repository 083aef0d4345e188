/*
 * Keeps the machine's rate of stacks at about that of eight busy CPUs. The samplers' budgets are each CPU's, so this
 * tells them all how often to halve theirs. Only stacks get fewer: what is not drawn goes into the sums.
 */
#pragma once

#include "bpf/shared.h"

#include <stdint.h>

/* A busy CPU draws softirqs and waits. */
#define MACHINE_STACK_BUDGET (8ULL * 2 * DRAW_BUDGET)
#define MAX_STACK_SHIFT 6
/* The clock's dumps alone can crowd a ring, and then fewer of the others would cure nothing. */
#define MAX_SHIFT_FOR_ROOM 3
/* A sampler takes 5 epochs to halve its period, and only then shows what a lower shift sends. */
#define CALM_EPOCHS 8

/* Add to the first two, and zero all at the start. */
struct stack_rate {
    /* Since the latest review */
    uint64_t stacks; /* without the clock's */
    uint64_t cut_dumps;

    uint64_t epoch;
    uint64_t settled_epoch; /* the first in which the samplers use this shift */
    uint64_t calm_epochs;
    uint32_t shift;
};

/* Call it whenever all before `time` has been counted. */
void stack_rate_review(struct stack_rate *rate, uint64_t time);
