#include "aggregate/durations.h"

#include "base/saturate.h"
#include "base/statistics.h"
#include "model/histogram.h"

#include <math.h>
#include <string.h>

#define LEADING_BITS 7

struct bucket {
    uint64_t floor_ns;
    uint64_t count;
    uint64_t total_ns;
};

static struct bucket *bucket_at(const struct durations *durations, size_t index)
{
    return (struct bucket *)durations->buckets.items + index;
}

static unsigned dropped_bits(uint64_t ns)
{
    return bit_count(ns) > LEADING_BITS ? bit_count(ns) - LEADING_BITS : 0;
}

/* The position of its bucket if all were in use. */
static size_t rank_of(uint64_t ns)
{
    return (dropped_bits(ns) << (LEADING_BITS - 1)) + (size_t)(ns >> dropped_bits(ns));
}

/* Where the bucket is, or belongs. Most lengths lie where all buckets are in use, which saves the search. */
static size_t position_of(const struct durations *durations, uint64_t floor_ns)
{
    size_t end = durations->buckets.count;
    size_t guess =
        end ? durations->latest + rank_of(floor_ns) - rank_of(bucket_at(durations, durations->latest)->floor_ns) : 0;
    if (guess < end && bucket_at(durations, guess)->floor_ns == floor_ns)
        return guess;

    size_t index = 0;
    while (index < end) {
        size_t middle = (index + end) / 2;
        if (bucket_at(durations, middle)->floor_ns < floor_ns)
            index = middle + 1;
        else
            end = middle;
    }
    return index;
}

static bool add_bucket(struct durations *durations, const struct bucket *addend)
{
    size_t count = durations->buckets.count;
    size_t index = position_of(durations, addend->floor_ns);

    if (index < count && bucket_at(durations, index)->floor_ns == addend->floor_ns) {
        struct bucket *bucket = bucket_at(durations, index);
        bucket->count += addend->count;
        bucket->total_ns = saturating_sum(bucket->total_ns, addend->total_ns);
        durations->latest = index;
        return true;
    }
    if (!array_append(&durations->buckets, sizeof(*addend)))
        return false;
    memmove(bucket_at(durations, index + 1), bucket_at(durations, index), (count - index) * sizeof(*addend));
    *bucket_at(durations, index) = *addend;
    return true;
}

static void add_summary(struct durations *durations, const struct durations *other)
{
    if (!durations->count || other->min_ns < durations->min_ns)
        durations->min_ns = other->min_ns;
    if (!durations->count || other->max_ns > durations->max_ns) {
        durations->max_ns = other->max_ns;
        durations->max_at = other->max_at;
    }
    durations->count += other->count;
    durations->sum_of_squares += other->sum_of_squares;
}

static bool add_alike(struct durations *durations, uint64_t ns, uint64_t count)
{
    return add_bucket(durations, &(struct bucket){ns >> dropped_bits(ns) << dropped_bits(ns), count, ns * count});
}

bool durations_add(struct durations *durations, uint64_t ns, uint64_t start)
{
    if (!add_alike(durations, ns, 1))
        return false;
    add_summary(durations, &(struct durations){1, ns, ns, start, (double)ns * (double)ns, {0}, 0});
    return true;
}

uint64_t sum_bucket_ns(const struct sum_details *sum, size_t index, unsigned shift)
{
    unsigned bucket = sum->buckets[index].bucket;
    uint64_t ns = ((uint64_t)histogram_floor(bucket) << shift) + ((uint64_t)histogram_width(bucket) << shift) / 2;
    return ns < sum->min_ns ? sum->min_ns : at_most(ns, sum->max_ns);
}

bool durations_add_sum(struct durations *durations, const struct sum_details *sum, unsigned shift)
{
    if (!sum->bucket_count)
        return durations_add(durations, sum->max_ns, sum->max_at);
    struct durations added = {.min_ns = sum->min_ns, .max_ns = sum->max_ns, .max_at = sum->max_at};
    for (const struct histogram_count *each = sum->buckets; each < sum->buckets + sum->bucket_count; each++) {
        uint64_t ns = sum_bucket_ns(sum, (size_t)(each - sum->buckets), shift);
        if (!add_alike(durations, ns, each->count))
            return false;
        added.count += each->count;
        added.sum_of_squares += (double)ns * (double)ns * each->count;
    }
    add_summary(durations, &added);
    return true;
}

bool durations_merge(struct durations *durations, const struct durations *other)
{
    ARRAY_FOR_EACH (const struct bucket, bucket, &other->buckets) {
        if (!add_bucket(durations, bucket))
            return false;
    }
    if (other->count)
        add_summary(durations, other);
    return true;
}

uint64_t durations_quantile(const struct durations *durations, uint64_t thousandths)
{
    uint64_t rank = (durations->count * thousandths + 999) / 1000;
    if (rank == durations->count)
        return durations->max_ns;
    const struct bucket *bucket = bucket_at(durations, 0);
    for (; rank > bucket->count; bucket++)
        rank -= bucket->count;
    return bucket->total_ns / bucket->count;
}

void durations_describe(const struct durations *durations, struct offcpu_figures *figures)
{
    figures->has_durations = durations->count;
    if (!durations->count)
        return;
    figures->min_ns = durations->min_ns;
    figures->max_ns = durations->max_ns;
    figures->max_at = durations->max_at;
    figures->p50_ns = durations_quantile(durations, 500);
    figures->p99_ns = durations_quantile(durations, 990);

    double total_ns = 0;
    ARRAY_FOR_EACH (const struct bucket, bucket, &durations->buckets) {
        figures->histogram[bit_count(bucket->floor_ns)] += bucket->count;
        total_ns += (double)bucket->total_ns;
    }
    double count = (double)durations->count;
    if (durations->count > 1)
        figures->deviation_ns = sqrt(fmax(0, durations->sum_of_squares - total_ns * total_ns / count) / (count - 1));
}
