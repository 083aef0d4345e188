/*
 * Lock waits that the kernel counted, by the lock's name and the kernel's caller. Those figures are measured. Their
 * split among the program's functions goes by the stacks that were sampled.
 */
#pragma once

#include "aggregate/subtotal.h"

#define MAX_PROGRAM_CALLERS 3

/* A zeroed one is empty. */
struct lock_callers {
    struct subtotals sites;
    struct table programs;
};

void lock_callers_deinit(struct lock_callers *callers);
/* For FEEDS_TOTALS and FEEDS_STACKS. Returns false when out of memory. */
bool lock_callers_add(struct lock_callers *callers, const struct span *span);

struct program_caller {
    const char *function;
    enum offcpu_method method;
    uint64_t total_ns;
    uint64_t error_ns;
};

struct program_callers {
    struct program_caller costliest[MAX_PROGRAM_CALLERS]; /* up to one without a function */
    uint64_t unknown_ns;                                  /* it may be anyone's, and so is a part of each bound */
};

struct lock_site {
    struct offcpu_line line; /* its text is the kernel's caller */
    const char *symbol;
    struct program_callers programs;
};

/* A zeroed one is empty. */
struct lock_site_list {
    struct array sites; /* the costliest first */
    struct table programs;
};

void lock_site_list_deinit(struct lock_site_list *list);
/* Returns false when out of memory. */
bool lock_site_list_fill(struct lock_site_list *list, const struct lock_callers *callers,
                         const struct coverage *coverage);
/* For a line by caller, whichever the lock. NULL if none is known. */
const struct program_caller *lock_site_list_programs(const struct lock_site_list *list, const struct offcpu_line *line);
