/* The loader's side of pool.h. */
#pragma once

#include "bpf/locks.h"

#include <stdbool.h>
#include <stdint.h>

struct logs {
    struct block_pool *pool;
    struct entry *entries;
    unsigned block_count;
};

/* For a machine that can have `possible_cpus`, and has `present_cpus` now. */
unsigned logs_block_count(unsigned possible_cpus, unsigned present_cpus, bool has_locks);
/* For a zeroed pool and zeroed entries */
void logs_give_all_blocks(const struct logs *logs);
unsigned logs_free_blocks(const struct logs *logs);

/* The position must lie from the log's tail up to its head. */
static inline struct entry *logs_entry(const struct logs *logs, const struct cpu_log *log, uint64_t position)
{
    return &logs->entries[log_index(log, position)];
}

/* Moves the tail up to `end`. */
void logs_release(const struct logs *logs, struct cpu_log *log, uint64_t end);
