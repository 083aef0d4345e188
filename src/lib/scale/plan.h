/*
 * The charges that stand for softirqs which were not recorded.
 *
 * Thinned samples can be judged only when all are known. The survey therefore fixes what each one is worth, and the
 * second pass only adds its stack.
 */
#ifndef OFFCPU_SCALE_PLAN_H
#define OFFCPU_SCALE_PLAN_H

#include "base/array.h"
#include "model/span.h"

struct planned_span {
    uint64_t ordinal;     /* of the sample whose stack it takes */
    uint64_t sample_time; /* likewise; the charge can begin earlier or later */
    uint32_t skipped_frames;
    bool has_stack;
    struct span span;
};

struct plan {
    struct array spans;   /* by ordinal, once the survey is finished */
    uint64_t lookback_ns; /* the most that a charge begins before its sample */
    uint64_t mean_ns;     /* of a charge */
    bool lacks_counts;    /* a clock sample does not say how many softirqs it stands for */
};

static inline struct planned_span *plan_at(const struct plan *plan, size_t index)
{
    return index < plan->spans.count ? (struct planned_span *)plan->spans.items + index : NULL;
}

#endif
