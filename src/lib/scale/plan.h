/*
 * The spans that stand for softirqs which were not recorded.
 *
 * Thinned samples can be judged only when all are known. The first pass therefore fixes what each one is worth, and the
 * second pass only adds its stack.
 */
#pragma once

#include "base/array.h"
#include "model/span.h"

struct planned_span {
    uint64_t ordinal;     /* of the sample whose stack it takes */
    uint64_t sample_time; /* likewise; the span can begin earlier or later */
    uint32_t skipped_frames;
    bool has_stack;
    struct span span;
};

struct plan {
    struct array spans;   /* by ordinal, once the first pass is finished */
    uint64_t lookback_ns; /* the most that a span begins before its sample */
    uint64_t mean_ns;     /* of a span */
    bool lacks_counts;    /* a clock sample does not say how many softirqs it stands for */
};
