#include "trace/ticks.h"

#include "base/saturate.h"

#include <errno.h>

/* A shorter gap can come from a late timer, or from a change of the period. */
#define TICKS_PER_GAP 3
#define KEPT_GAPS 8

struct gap {
    uint64_t start;
    uint64_t end;
};

struct cpu_ticks {
    uint64_t cpu;
    uint64_t latest;
    struct gap gaps[KEPT_GAPS];
    size_t gap_count;
};

int ticks_add(struct ticks *ticks, const struct catalog *catalog, const struct event *event)
{
    *(event->record->kernel_frame_count ? &ticks->has_kernel_ticks : &ticks->has_user_ticks) = true;
    struct cpu_ticks *cpu = TABLE_OBTAIN(&ticks->cpus, struct cpu_ticks, &(uint64_t){event->place.cpu});
    if (!cpu)
        return -ENOMEM;
    if (saturating_difference(event->place.time, cpu->latest) / TICKS_PER_GAP >= catalog->tick_ns)
        cpu->gaps[cpu->gap_count++ % KEPT_GAPS] = (struct gap){cpu->latest, event->place.time};
    cpu->latest = event->place.time;
    return 0;
}

static uint64_t overlap_ns(struct gap gap, const struct span *span, uint64_t tick_ns)
{
    uint64_t ns = saturating_difference(gap.end < span->end ? gap.end : span->end,
                                        gap.start > span->place.time ? gap.start : span->place.time);
    return ns / TICKS_PER_GAP >= tick_ns ? ns : 0;
}

enum ticking ticks_during(const struct ticks *ticks, const struct catalog *catalog, const struct span *span)
{
    uint64_t tick_ns = catalog->tick_ns;
    if (!span->row || !tick_ns || span->net_ns / TICKS_PER_GAP < tick_ns || span->place.cpu == OFFCPU_UNKNOWN_CPU)
        return TICKING_UNKNOWN;
    /* A thread that left the CPU in between has no samples either. */
    if (span->net_ns < (span->end - span->place.time) / 10 * 9)
        return TICKING_UNKNOWN;
    const struct cpu_ticks *cpu = table_find(&ticks->cpus, &(uint64_t){span->place.cpu});
    uint64_t silent_ns = overlap_ns((struct gap){cpu ? cpu->latest : 0, span->end}, span, tick_ns);
    for (size_t i = 0; cpu && i < KEPT_GAPS; i++)
        silent_ns = saturating_sum(silent_ns, overlap_ns(cpu->gaps[i], span, tick_ns));
    if (silent_ns < span->net_ns / 2)
        return TICKING_WENT_ON;
    return span->row->kind == OFFCPU_SOFTIRQ ? TICKING_STOPPED : TICKING_WAS_MASKED;
}
