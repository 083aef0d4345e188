/*
 * A pool is the threads whose names differ at most in their numbers, such as worker-1 and worker-2. Those of
 * the processes in forks.h are a pool apart.
 */
#pragma once

#include "aggregate/forks.h"

/* Fewer threads of a name are worth showing one by one. */
#define SMALLEST_GROUPED_POOL 4

struct pool {
    uint64_t key;          /* the address of the pattern */
    const char *pattern;   /* a name with a * for each number; NULL for threads without a name */
    struct wall_split sum; /* its thread has the pattern for a name if theirs differ, or if they are forks */
    size_t thread_count;
};

/* A zeroed one is empty. */
struct pools {
    struct texts texts;
    struct forks forks;    /* to be found first */
    struct table patterns; /* by the address of a name, and whether it is a fork's */
    struct table by_pattern;
    struct array in_order; /* of pointers */
    bool out_of_memory;
};

void pools_deinit(struct pools *pools);

/* The name with a * for each number */
const char *name_pattern(struct texts *texts, const char *name);
/* Equal patterns have the same address. */
const char *pools_pattern(struct pools *pools, const struct thread *thread);
void pools_add(struct pools *pools, const struct wall_split *split, const struct coverage *coverage);
/* The most active first. */
void pools_sort(struct pools *pools);

/* NULL past the last. */
const struct pool *pools_at(const struct pools *pools, size_t index);
/* NULL unless a thread of that name has been added. */
const struct pool *pools_find(const struct pools *pools, const struct thread *thread);
/* By the patterns' texts. */
int pool_compare(const struct pool *first, const struct pool *second);
