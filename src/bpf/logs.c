#include "bpf/logs.h"

#include "base/saturate.h"

#include <string.h>

#define POOL_BYTES 24000000
/* What --locks takes comes out of the same budget: two tables, its programs, and the kernel's variables. */
#define LOCK_BYTES                                                                                                     \
    (MAX_SLEEPING_WAITS * sizeof(struct open_lock_wait) + OWNER_STACK_COUNT * sizeof(struct owner_stack) +             \
     OTHER_LOCK_BYTES)
#define OTHER_LOCK_BYTES 3000000
#define BLOCK_BYTES (BLOCK_ENTRIES * sizeof(struct entry))
/* A log begins within one block, and claims another ahead. */
#define FULL_LOG_BLOCKS (LOG_SIZE / BLOCK_ENTRIES + 2)
/* Even an idle CPU can hold two. */
#define FEWEST_BLOCKS_PER_CPU 4

unsigned logs_block_count(unsigned possible_cpus, unsigned present_cpus, bool has_locks)
{
    uint64_t fewest = (uint64_t)FEWEST_BLOCKS_PER_CPU * present_cpus;
    uint64_t count =
        at_most((POOL_BYTES - (has_locks ? LOCK_BYTES : 0)) / BLOCK_BYTES, (uint64_t)FULL_LOG_BLOCKS * possible_cpus);
    return (unsigned)at_most(count > fewest ? count : fewest, MAX_BLOCKS);
}

static void give(struct block_pool *pool, uint32_t block)
{
    __atomic_store_n(&pool->free[pool->given % MAX_BLOCKS], pool->given << 32 | block, __ATOMIC_RELEASE);
    pool->given++;
}

void logs_give_all_blocks(const struct logs *logs)
{
    for (uint32_t block = 1; block <= logs->block_count; block++)
        give(logs->pool, block);
}

unsigned logs_free_blocks(const struct logs *logs)
{
    return (unsigned)(logs->pool->given - __atomic_load_n(&logs->pool->taken, __ATOMIC_RELAXED));
}

void logs_release(const struct logs *logs, struct cpu_log *log, uint64_t end)
{
    for (uint64_t position = log->tail; position < end; position++) {
        memset(logs_entry(logs, log, position), 0, sizeof(struct entry));
        if ((position + 1) % BLOCK_ENTRIES == 0)
            give(logs->pool, __atomic_exchange_n(&log->blocks[log_slot(position)], 0, __ATOMIC_ACQ_REL));
    }
    __atomic_store_n(&log->tail, end, __ATOMIC_RELEASE);
}
