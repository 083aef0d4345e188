/*
 * The logs of all CPUs take their entries from one pool, in blocks, so that their memory does not grow with the CPUs
 * and one busy CPU still has a long log. The programs take blocks, and the loader gives them back zeroed: see logs.h.
 *
 * Nothing here holds a lock, since an interrupt can nest in a program at any point, and some can be preempted.
 */
#pragma once

#include <linux/types.h>

#define READ_ONCE(value) (*(volatile __typeof__(value) *)&(value))

#define LOG_SIZE 8192
/* The loader dozes through this many entries. */
#define MAX_CALM_ITEMS 32
#define BLOCK_ENTRIES 64
/* Twice what a log can use, so that there is always a place for a block too many. */
#define LOG_SLOTS (2 * LOG_SIZE / BLOCK_ENTRIES)
#define MAX_BLOCKS 4096
/* So a claim that loses its races to other CPUs is tried again before an entry needs it. */
#define CLAIM_AHEAD 16
#define RACE_ATTEMPTS 4
#define NO_POSITION (~0ULL)

/* Blocks count from 1. */
struct block_pool {
    __u64 taken;
    __u64 given; /* the loader's */
    /* A ring. Each holds its block and the value of `given` that put it there, so one read tells whether it is fresh.
     */
    __u64 free[MAX_BLOCKS];
} __attribute__((aligned(64)));

struct cpu_log {
    __u64 head;
    __u64 tail; /* the loader's */
    __u32 blocks[LOG_SLOTS];
};

static inline __u32 log_slot(__u64 position)
{
    return position / BLOCK_ENTRIES % LOG_SLOTS;
}

/* Among the pool's entries. Where the log has no block, it lies beyond them all. */
static inline __u32 log_index(const struct cpu_log *log, __u64 position)
{
    return (log->blocks[log_slot(position)] - 1) * BLOCK_ENTRIES + (__u32)position % BLOCK_ENTRIES;
}

/* 0 if there is none. */
static inline __u32 pool_take(struct block_pool *pool)
{
    for (int i = 0; i < RACE_ATTEMPTS; i++) {
        __u64 taken = READ_ONCE(pool->taken);
        __u64 place = READ_ONCE(pool->free[taken % MAX_BLOCKS]);
        if (place >> 32 == (__u32)taken && __sync_val_compare_and_swap(&pool->taken, taken, taken + 1) == taken)
            return (__u32)place;
    }
    return 0;
}

/* If an interrupt has filled the slot meanwhile, the block waits in another until the log gets there. */
static inline void log_add_block(struct cpu_log *log, __u64 position, __u32 block)
{
    for (int i = 0; i < RACE_ATTEMPTS; i++, position += 2 * LOG_SIZE / RACE_ATTEMPTS) {
        if (!__sync_val_compare_and_swap(&log->blocks[log_slot(position)], 0, block))
            return;
    }
}

/* Returns the position of the first of one or two entries, or NO_POSITION if the log is full or the pool empty. */
static inline __u64 log_reserve(struct cpu_log *log, struct block_pool *pool, __u32 count)
{
    __u64 ahead = READ_ONCE(log->head) + CLAIM_AHEAD;
    __u32 block = log->blocks[log_slot(ahead)] ? 0 : pool_take(pool);
    if (block)
        log_add_block(log, ahead, block);
    for (int i = 0; i < RACE_ATTEMPTS; i++) {
        __u64 head = READ_ONCE(log->head);
        if (head + count > READ_ONCE(log->tail) + LOG_SIZE || !log->blocks[log_slot(head)] ||
            !log->blocks[log_slot(head + count - 1)])
            break;
        if (__sync_val_compare_and_swap(&log->head, head, head + count) == head)
            return head;
    }
    return NO_POSITION;
}
