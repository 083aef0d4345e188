/* One row for each kind and name of interval. Rows never move. */
#pragma once

#include "base/array.h"
#include "base/table.h"
#include "offcpu.h"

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
