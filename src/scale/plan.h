/*
 * The charges that stand for softirqs which were not recorded.
 *
 * Thinned samples can be judged only when all are known. The survey therefore fixes what each one is worth, and the
 * second pass only adds its stack.
 */
#ifndef OFFCPU_SCALE_PLAN_H
#define OFFCPU_SCALE_PLAN_H

#include "attribute/charge.h"
#include "base/array.h"
#include "decode/context.h"

struct planned_charge {
    uint64_t ordinal;     /* of the sample whose stack it takes */
    uint64_t sample_time; /* likewise; the charge can begin earlier or later */
    uint32_t skipped_frames;
    bool has_stack;
    enum softirq_origin origin;
    struct charge charge;
};

struct plan {
    struct array charges; /* by ordinal, once the survey is finished */
    uint64_t lookback_ns; /* the most that a charge begins before its sample */
    uint64_t mean_ns;     /* of a charge */
    bool lacks_counts;    /* a clock sample does not say how many softirqs it stands for */
};

static inline struct planned_charge *plan_at(const struct plan *plan, size_t index)
{
    return index < plan->charges.count ? (struct planned_charge *)plan->charges.items + index : NULL;
}

#endif
