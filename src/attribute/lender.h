/*
 * Finds stacks for intervals that were recorded without one.
 *
 * Another, thinned event may have sampled stacks for the same thread and row. Each is weighted by the time of the
 * intervals in which it was seen, and a charge goes whole to the stack that is furthest behind its share.
 */
#ifndef OFFCPU_ATTRIBUTE_LENDER_H
#define OFFCPU_ATTRIBUTE_LENDER_H

#include "attribute/charge.h"
#include "base/table.h"
#include "decode/step.h"

/* How long a charge waits for the first stack. The whole output waits with it. */
#define LENDER_PATIENCE_NS 2000000000

struct waiting_charge;

struct lender {
    struct table accounts;
    struct table shares;
    struct waiting_charge *oldest;
    struct waiting_charge *newest;
    void (*settle)(void *context, const struct charge *charge);
    void *context;
    uint64_t lent_ns;
    uint64_t unlent_ns;
};

void lender_init(struct lender *lender, void (*settle)(void *context, const struct charge *charge), void *context);
void lender_deinit(struct lender *lender);

/* Twins fire in either order, so the interval in which a stack was seen may have been charged already. */
int lender_offer(struct lender *lender, const struct step *step, offcpu_stack stack, bool was_charged);
/* A clock sample's stack, which is weighted by the sample's cost. */
int lender_offer_time(struct lender *lender, const struct step *step, const struct offcpu_row *row, offcpu_stack stack);
/* Settles the charge now or later. It keeps its own stack if none is offered in time. */
int lender_charge(struct lender *lender, const struct charge *charge);
void lender_advance(struct lender *lender, uint64_t now);

#endif
