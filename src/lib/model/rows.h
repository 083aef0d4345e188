/* One row for each kind and name of interval. Rows never move. */
#pragma once

#include "base/array.h"
#include "base/table.h"
#include "offcpu.h"

/* An error of a total that its bound does not cover. */
enum bias {
    BIAS_NONE,
    BIAS_INFLATED,      /* it includes the cost of recording */
    BIAS_RARE_LONG,     /* a sample of softirqs can miss the few long ones that make up much of the time */
    BIAS_SHORT_THREADS, /* threads that were too short for a sample are taken to be like the others */
    BIAS_OWN_CLOCK,     /* a timer that also drives the recording's clock */
    BIAS_DISTURBED,     /* the recorder delayed a lock */
    BIAS_HOOKS,         /* the collector's programs make a short interval longer than they can measure */
    BIAS_COUNT,
};

/* What struct offcpu_row, which is released, has no room for. */
struct row_details {
    enum bias bias;
    uint64_t max_missing_ns; /* no sample found the unrecorded part, which is below this; or 0 */
    uint64_t summed_ns;      /* counted in the kernel without a stack */
    uint64_t drawn_count;    /* of the stacks that stand for that time */
};

/* The row must be one of a struct rows. */
struct row_details *details_of_row(const struct offcpu_row *row);
/* NULL for BIAS_NONE. */
const char *bias_name(enum bias bias);

/* A zeroed one is empty. */
struct rows {
    struct table by_name;
    struct array in_order; /* of pointers */
    struct offcpu_row *latest;
    const char *latest_constant; /* its name */
};

void rows_deinit(struct rows *rows);

/* Returns NULL when out of memory. */
struct offcpu_row *rows_obtain(struct rows *rows, enum offcpu_kind kind, const char *name, size_t length);
/* The same, but quick if `name`, which never changes, is that of the previous call. */
struct offcpu_row *rows_obtain_constant(struct rows *rows, enum offcpu_kind kind, const char *name);
struct offcpu_row *rows_find(const struct rows *rows, enum offcpu_kind kind, const char *name);
struct offcpu_row *rows_at(const struct rows *rows, size_t index);
/* NULL if there is none. */
const struct offcpu_row *rows_first(const struct rows *rows, enum offcpu_kind kind);
/* By kind, and then the largest first. */
void rows_sort(struct rows *rows);
