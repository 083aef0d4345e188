/* One of the collector's sums or intervals, checked and made into a span. */
#pragma once

#include "decode/event.h"
#include "decode/ownculprits.h"
#include "model/histogram.h"

/* These keep the totals of any file far from an overflow. */
#define MAX_COUNT UINT32_MAX
#define MAX_LENGTH_NS (UINT64_C(1) << 56)

/* It points into itself, and must not move. */
struct sum {
    enum own_kind kind;
    bool has_stack;    /* it is one interval */
    bool is_after_end; /* of its thread */
    struct own_record record;
    struct span span; /* without feeds. For a thread's times, `net_ns` is the time off the CPU. */
    struct sum_details details;
    struct lock_wait wait; /* without its owner */
    struct histogram_count buckets[HISTOGRAM_BUCKETS];
};

enum sum_result {
    SUM_IS_READ,
    SUM_IS_STATUS,  /* of either sort; only `record` is set */
    SUM_IS_UNKNOWN, /* of a kind that a later release has added */
    SUM_IS_INVALID,
    SUM_LACKS_MEMORY,
};

/* The event must be an EVENT_OWN. */
enum sum_result sum_read(struct sum *sum, const struct event *event, const struct catalog *catalog, struct rows *rows);

/* Sets the buckets of its details from its record. Returns false if they are not those of its count. */
bool sum_read_histogram(struct sum *sum);

/* Leaves the part of a lock wait's times that lies in this range. Its length stays whole. */
void sum_cut_lock_wait(struct sum *sum, uint64_t from, uint64_t to);

static inline bool sum_has_flag(const struct sum *sum, unsigned flags)
{
    return sum->record.values[OWN_FLAGS] & flags;
}

/* A hash stands in for a random number, so that reports are repeatable. */
static inline uint64_t sum_lot(const struct sum *sum)
{
    uint64_t hash = sum->span.end * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static inline enum sleep_call sum_call(const struct sum *sum)
{
    uint64_t call = (sum->record.values[OWN_FLAGS] & OWN_CALL_BITS) >> OWN_CALL_SHIFT;
    return call < CALL_COUNT ? (enum sleep_call)call : CALL_OTHER;
}

static inline struct text sum_culprits(const struct sum *sum)
{
    const char *start = sum->record.culprits ? (const char *)sum->record.culprits : "";
    return (struct text){start, start + sum->record.culprits_size};
}

/* The first with that role. It is zeroed if there is none. */
struct own_culprit sum_culprit(const struct sum *sum, enum own_role role);

/* Of a thread's times. Only then is it known when each part was. */
static inline bool sum_is_one_wait(const struct sum *sum)
{
    return sum->span.count == 1 && sum->span.net_ns == sum->span.end - sum->span.place.time;
}

/* Splits a thread's time off the CPU by its reason, with the run queue last. Returns the number of parts. */
#define MAX_WAIT_PARTS 3
size_t sum_wait_parts(const struct sum *sum, struct span parts[MAX_WAIT_PARTS]);
