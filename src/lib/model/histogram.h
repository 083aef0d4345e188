/*
 * The buckets in which the collector counts lengths. Each power of two has eight, so the middle of a bucket is within
 * 6.3% of any length in it. The kernel's program includes this too, and so it has no includes.
 */
#pragma once

#define HISTOGRAM_SUB_BITS 3
#define HISTOGRAM_STEPS (1U << HISTOGRAM_SUB_BITS)
/* Longer intervals are never summed. */
#define HISTOGRAM_LIMIT_BITS 20
#define HISTOGRAM_LIMIT_NS (1U << HISTOGRAM_LIMIT_BITS)
#define HISTOGRAM_BUCKETS ((HISTOGRAM_LIMIT_BITS - HISTOGRAM_SUB_BITS + 1U) << HISTOGRAM_SUB_BITS)

/* `ns` is below the limit. BPF cannot count leading zeros, and branches would multiply the verifier's work. */
static inline unsigned histogram_bucket(unsigned ns)
{
    unsigned shift = 0;
    for (unsigned step = 16; step; step /= 2)
        shift += ((HISTOGRAM_STEPS - 1 - (ns >> shift >> step)) >> 31) * step;
    return shift * HISTOGRAM_STEPS + (ns >> shift);
}

static inline unsigned histogram_width(unsigned bucket)
{
    return bucket < HISTOGRAM_STEPS ? 1 : 1U << (bucket / HISTOGRAM_STEPS - 1);
}

static inline unsigned histogram_floor(unsigned bucket)
{
    return bucket < HISTOGRAM_STEPS ? bucket : (HISTOGRAM_STEPS + bucket % HISTOGRAM_STEPS) * histogram_width(bucket);
}
