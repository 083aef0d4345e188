/*
 * One CPU's perf ring. It gets the intervals that have a stack, the clock's samples, and the mappings and names of
 * every process. The last have to be filtered: see record/tasks.h. ringreader.h reads it.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A sample with a dump also has PERF_SAMPLE_STACK_USER. */
#define RING_SAMPLE_TYPE                                                                                               \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |                \
     PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER)

#ifdef __x86_64__
#define USER_REGISTERS 0xff0fffU /* all but four segment registers */
#else
#define USER_REGISTERS ((1ULL << 33) - 1)
#endif

struct program;

struct ring_options {
    uint64_t frequency;
    uint32_t stack_size;
    uint64_t cycles_per_tick; /* 0 if the clock is a timer */
};

/* A zeroed one is closed. */
struct ring {
    int owner;  /* the event whose memory it is */
    int output; /* with the mappings: the same, until the CPU has been offline */
    int clock;
    bool is_ticking;
    struct perf_event_mmap_page *page;
    uint64_t position;   /* of the next record */
    uint32_t read_bytes; /* by the count of struct ring_use */
};

/* As the file declares it. For cycles, the frequency is that of a busy CPU at full speed. */
struct perf_event_attr ring_clock_event(const struct ring_options *options);
/* In cycles, or in nanoseconds */
uint64_t ring_clock_period(const struct ring_options *options);

/*
 * `size` is a power of two. An open ring gets new events, and keeps its records. The clock is off. Returns false and
 * sets errno on failure: ENODEV if the CPU is offline, ENOBUFS if too much memory is locked.
 */
bool ring_connect(struct ring *ring, unsigned cpu, size_t size, const struct ring_options *options,
                  const struct program *program);
void ring_set_ticking(struct ring *ring, bool is_ticking);
void ring_close(struct ring *ring);
