#include "bpf/stackrate.h"

#include <stdbool.h>

#define BUSY_CPUS 8
#define ORDINARY_DUMP_BYTES 4096
/* See docs/cost.md. */
#define NS_PER_STACK 6000
#define NS_PER_KB 400

uint64_t stack_cost_ns(uint64_t dump_bytes)
{
    return NS_PER_STACK + dump_bytes * NS_PER_KB / 1024;
}

/* A busy CPU draws softirqs and waits, and ticks. */
uint64_t machine_stack_budget_ns(uint64_t frequency)
{
    return BUSY_CPUS * (2ULL * DRAW_BUDGET + (frequency << EPOCH_BITS) / 1000000000 + 1) *
           stack_cost_ns(ORDINARY_DUMP_BYTES);
}

static uint32_t next_shift(struct stack_rate *rate, uint64_t epochs)
{
    uint64_t ns = rate->spent_ns / epochs;
    uint32_t shift = rate->shift;
    while (shift < MAX_STACK_SHIFT && ns >> (shift - rate->shift) > rate->budget_ns)
        shift++;
    if (shift == rate->shift && rate->cut_dumps && shift < MAX_SHIFT_FOR_ROOM)
        shift++;

    /* Twice as many must fit with room to spare, lest the shift swing. */
    bool is_calm = 2 * ns <= rate->budget_ns / 4 * 3 && (!rate->cut_dumps || rate->shift > MAX_SHIFT_FOR_ROOM);
    rate->calm_epochs = is_calm ? rate->calm_epochs + epochs : 0;
    return shift && rate->calm_epochs >= CALM_EPOCHS ? shift - 1 : shift;
}

void stack_rate_review(struct stack_rate *rate, uint64_t time)
{
    uint64_t epoch = time >> EPOCH_BITS;
    if (epoch == rate->epoch)
        return;
    uint32_t shift =
        rate->epoch && rate->epoch >= rate->settled_epoch ? next_shift(rate, epoch - rate->epoch) : rate->shift;
    if (shift != rate->shift) {
        rate->shift = shift;
        rate->settled_epoch = epoch + 1;
        rate->calm_epochs = 0;
    }
    rate->epoch = epoch;
    rate->spent_ns = rate->cut_dumps = 0;
}
