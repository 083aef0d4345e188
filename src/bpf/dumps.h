/*
 * How much of a thread's stack a sample takes. perf fixes that for each event, so a CPU has one event for each class of
 * sizes, all on one ring. Reading the stack ourselves could deadlock in hardened usercopy, from Linux 5.19 to 6.3.
 */
#pragma once

#include <linux/types.h>

#define DUMP_CLASS_COUNT 7
/* A sample has at most 64 kB, with its call chain, its registers and its payload. */
#define LARGEST_DUMP 63488
/* About what those three take */
#define SAMPLE_OVERHEAD 768

/* A top that is further away than a thread's usual limit belongs to another stack. */
#define MAX_STACK_DEPTH (8 << 20)
#define UNKNOWN_DEPTH (MAX_STACK_DEPTH + 1)
/* For goroutines and fibers */
#define UNKNOWN_DEPTH_DUMP 16384

/* Starts each payload in a ring. That of the clock has nothing else. */
struct dump_note {
    __u32 depth : 24; /* from the stack pointer to the stack's top */
    __u32 size_class : 4;
    __u32 tick_shift : 4; /* a tick stands for 2 to this power */
    __u32 sent_bytes;     /* as in struct ring_use, with this sample */
} __attribute__((aligned(8)));

/* Dumps must leave room for mappings, whose loss would cost all later stacks of a process. The counts wrap. */
struct ring_use {
    __u32 sent_bytes;
    __u32 cut_dumps; /* that were smaller than wanted, for lack of room */
    /* The loader's */
    __u32 released_bytes;
    __u32 allowed_bytes;
};

static inline __u32 room_for_dumps(__u64 ring_size)
{
    return (__u32)(ring_size / 4 * 3);
}

/* 0, 2, 4, 8, 16, 32 and 62 kB, up to the user's `limit` */
static inline __u32 dump_size(__u32 size_class, __u32 limit)
{
    __u32 size = size_class == DUMP_CLASS_COUNT - 1 ? LARGEST_DUMP : size_class ? 1024U << size_class : 0;
    return size < limit ? size : limit;
}

/* The smallest that takes so many bytes, or else the largest. */
static inline __u32 dump_class_for(__u32 bytes, __u32 limit)
{
    __u32 size_class = 0;
    while (size_class < DUMP_CLASS_COUNT - 1 && dump_size(size_class, limit) < (bytes < limit ? bytes : limit))
        size_class++;
    return size_class;
}

/*
 * Chooses a class, and books it. The loader releases up to the latest count that it has read, so a sample that does
 * not reach the ring holds its room only until the next one does.
 */
static inline struct dump_note plan_dump(struct ring_use *use, __u32 depth, __u32 limit)
{
    __u32 wanted = dump_class_for(depth == UNKNOWN_DEPTH ? UNKNOWN_DEPTH_DUMP : depth, limit);
    __u32 used = use->sent_bytes - use->released_bytes;
    __u32 room = used < use->allowed_bytes ? use->allowed_bytes - used : 0;
    __u32 size_class = wanted;
    while (size_class && dump_size(size_class, limit) > room)
        size_class--;
    if (size_class != wanted)
        __sync_fetch_and_add(&use->cut_dumps, 1);
    __u32 bytes = dump_size(size_class, limit) + SAMPLE_OVERHEAD;
    return (struct dump_note){depth, size_class, 0, __sync_fetch_and_add(&use->sent_bytes, bytes) + bytes};
}
