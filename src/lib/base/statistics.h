/* Sums and order statistics. */
#pragma once

#include "base/array.h"

#include <stdint.h>

#include <stdbool.h>

#define Z_95 1.96

/* From 0 to 64: a length's place in a histogram of powers of two. */
static inline unsigned bit_count(uint64_t ns)
{
    return ns ? 64 - (unsigned)__builtin_clzll(ns) : 0;
}

/* A zeroed tally is empty. */
struct tally {
    double count;
    double sum;
    double squares;
    double max;
};

void tally_add(struct tally *tally, double value);
double tally_mean(const struct tally *tally);
/* The standard error of the sum, if it came from that many draws of which the rest gave 0. */
double tally_deviation(const struct tally *tally, double draws);
/*
 * The 95% bound on that sum. Durations have heavy tails, which a sample mostly misses, so the normal bound is widened
 * by an allowance that shrinks with the sample, and by one more of its largest.
 */
double tally_bound(const struct tally *tally, double draws);

/* An array of doubles. */
bool values_add(struct array *values, double value);
void values_sort(struct array *values);
/* Of sorted values; 0 if there are none. */
double values_quantile(const struct array *values, double fraction);

/* The further end of Wilson's 95% interval, which also holds for a few samples. */
double error_of_fraction(double fraction, double samples);
/* Student's t for a 95% bound, to within 3%. */
double student_95(double degrees);
/* For a 99% bound, likewise from two degrees on. */
double student_99(double degrees);
/* Of the difference between two means, by the pooled spread around each. NAN with one value in each. */
double standard_error_between(const struct tally *first, const struct tally *second);

/*
 * The bound of one of the lines that share a total, of which `borrowed_ns` went to its lines by samples. Only that can
 * be in the wrong line, which caps the bound. A line that was never sampled can still have had three samples' worth.
 */
uint64_t error_of_borrowing(double variance, double variance_of_all, uint64_t borrowed_ns);
