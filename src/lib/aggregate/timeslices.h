/*
 * The threads' times and the requests' lengths, slice by slice. A slice is a power of two long, and that doubles
 * whenever there are too many, so the memory is bounded without knowing the recording's length.
 */
#pragma once

#include "base/periods.h"
#include "model/source.h"
#include "model/threads.h"

#define MAX_SLICES 2048
#define LENGTH_CLASSES_PER_DOUBLING 4
#define LENGTH_CLASS_COUNT ((size_t)64 * LENGTH_CLASSES_PER_DOUBLING)
/* In place of a class: the amount is the longest length. */
#define LONGEST_LENGTH LENGTH_CLASS_COUNT

struct slice_cell {
    struct slice_key {
        const void *owner; /* a thread, or an endpoint */
        uint64_t slice;    /* a time, shifted right */
        uint64_t index;    /* a part of the wall time that is not idle; or a class of lengths */
    } key;
    uint64_t amount; /* nanoseconds, with the interrupts in those of running; or requests */
};

struct thread_life {
    const struct thread *thread;
    struct period period;
};

/* A zeroed one is empty. */
struct time_slices {
    unsigned shift;
    struct period extent;
    struct table times;
    struct table requests; /* by the time of their answers */
    struct table lives;
};

void time_slices_deinit(struct time_slices *sliced);

/* These take the spans that feed FEEDS_THREAD_TIMES and FEEDS_REQUESTS, and return false when out of memory. */
bool time_slices_add_time(struct time_slices *sliced, const struct span *span, const struct span_request *request);
bool time_slices_add_requests(struct time_slices *sliced, const struct span *span, const struct span_request *request);

/* The part of a span that lies in the request's range. That of a sample is its moment. */
struct period period_in_range(const struct span *span, const struct span_request *request);
/* The part of an amount, spread evenly over a period, that lies in one slice. An empty period has all in its own. */
double part_in_slice(struct period period, double amount, uint64_t slice, unsigned shift);

static inline uint64_t last_slice_of(struct period period, unsigned shift)
{
    return (period.end - (period.end > period.start)) >> shift;
}
