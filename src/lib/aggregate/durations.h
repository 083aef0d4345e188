/*
 * The distribution of the lengths of intervals, in bounded memory. A zeroed one is empty.
 *
 * Lengths that agree in their 7 leading bits share a bucket, whose mean stands for them.
 */
#pragma once

#include "base/array.h"
#include "model/span.h"
#include "offcpuledger.h"

struct durations {
    uint64_t count;
    uint64_t min_ns;
    uint64_t max_ns;
    uint64_t max_at;
    double sum_of_squares;
    struct array buckets; /* those in use, the shortest first */
    size_t latest;        /* the bucket that was last added to */
};

/* The length that stands for one of a sum's buckets */
uint64_t sum_bucket_ns(const struct sum_details *sum, size_t index, unsigned shift);

/* These return false when out of memory. */
bool durations_add(struct durations *durations, uint64_t ns, uint64_t start);
/* Its buckets are of the lengths shifted right by `shift`. */
bool durations_add_sum(struct durations *durations, const struct sum_details *sum, unsigned shift);
bool durations_merge(struct durations *durations, const struct durations *other);

/* By nearest rank. It must not be empty. */
uint64_t durations_quantile(const struct durations *durations, uint64_t thousandths);
void durations_describe(const struct durations *durations, struct offcpu_figures *figures);
