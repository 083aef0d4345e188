#include "trace/ticks.h"

#include "base/saturate.h"
#include "decode/context.h"
#include "decode/frames.h"

#include <errno.h>

/* A shorter gap can come from a late timer, or from a change of the period. */
#define TICKS_PER_GAP 3
#define KEPT_GAPS 8
#define KEPT_DISTANCES 8

struct gap {
    uint64_t start;
    uint64_t end;
};

struct cpu_ticks {
    uint64_t cpu;
    uint64_t latest;
    struct gap gaps[KEPT_GAPS];
    size_t gap_count;
    uint64_t distances[KEPT_DISTANCES]; /* between the latest ticks */
    size_t distance_count;
};

/* A fixed number of cycles takes longer on a CPU that has slowed down. */
static uint64_t tick_ns_of(const struct cpu_ticks *cpu, const struct catalog *catalog)
{
    if (!cpu || !catalog->clock->counts_cycles || !cpu->distance_count)
        return catalog->tick_ns;
    uint64_t shortest_ns = UINT64_MAX;
    for (size_t i = 0; i < at_most(cpu->distance_count, KEPT_DISTANCES); i++)
        shortest_ns = at_most(shortest_ns, cpu->distances[i]);
    return shortest_ns > catalog->tick_ns ? shortest_ns : catalog->tick_ns;
}

/* These run with interrupts off. The functions around them also run softirqs and the scheduler. */
static bool is_in_handler(const struct offcpu_record *tick)
{
    static const char *const handlers[] = {"__sysvec_*", "__handle_irq_event_percpu", "handle_irq_event*",
                                           "handle_percpu_devid_irq", NULL};
    for (size_t depth = 0; depth < tick->kernel_frame_count; depth++) {
        if (is_one_of(frame_name(tick, depth), handlers))
            return true;
    }
    return false;
}

int ticks_add(struct ticks *ticks, const struct catalog *catalog, const struct event *event)
{
    *(event->record->kernel_frame_count ? &ticks->has_kernel_ticks : &ticks->has_user_ticks) = true;
    struct cpu_ticks *cpu = TABLE_OBTAIN(&ticks->cpus, struct cpu_ticks, &(uint64_t){event->place.cpu});
    if (!cpu)
        return -ENOMEM;
    uint64_t distance = saturating_difference(event->place.time, cpu->latest);
    if (distance / TICKS_PER_GAP >= catalog->tick_ns)
        cpu->gaps[cpu->gap_count++ % KEPT_GAPS] = (struct gap){cpu->latest, event->place.time};
    if (cpu->latest)
        cpu->distances[cpu->distance_count++ % KEPT_DISTANCES] = distance;
    cpu->latest = event->place.time;
    if (event->tid > 0) {
        ticks->count++;
        ticks->weight += (double)tick_weight(event, catalog);
        ticks->largest_weight = at_least(ticks->largest_weight, tick_weight(event, catalog));
    }
    if (event->info->counts_cycles && !ticks->has_hardirq_ticks)
        ticks->has_hardirq_ticks = context_of(event).type == CONTEXT_HARDIRQ && is_in_handler(event->record);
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
    if (!span->row || !catalog->tick_ns || span->net_ns / TICKS_PER_GAP < catalog->tick_ns ||
        span->place.cpu == OFFCPU_UNKNOWN_CPU)
        return TICKING_UNKNOWN;
    /* A thread that left the CPU in between has no samples either. */
    if (span->net_ns < (span->end - span->place.time) / 10 * 9)
        return TICKING_UNKNOWN;
    const struct cpu_ticks *cpu = table_find(&ticks->cpus, &(uint64_t){span->place.cpu});
    uint64_t tick_ns = tick_ns_of(cpu, catalog);
    if (span->net_ns / TICKS_PER_GAP < tick_ns)
        return TICKING_UNKNOWN;
    uint64_t silent_ns = overlap_ns((struct gap){cpu ? cpu->latest : 0, span->end}, span, tick_ns);
    for (size_t i = 0; cpu && i < KEPT_GAPS; i++)
        silent_ns = saturating_sum(silent_ns, overlap_ns(cpu->gaps[i], span, tick_ns));
    if (silent_ns < span->net_ns / 2)
        return TICKING_WENT_ON;
    return span->row->kind == OFFCPU_SOFTIRQ ? TICKING_STOPPED : TICKING_WAS_MASKED;
}

double ticks_ns_per_weight(const struct ticks *ticks, const struct catalog *catalog, uint64_t running_ns)
{
    if (!catalog->clock || !catalog->clock->counts_cycles)
        return 1;
    double sampled_ns = running_ns ? (double)running_ns : (double)ticks->count * (double)catalog->tick_ns;
    return ticks->weight > 0 ? sampled_ns / ticks->weight : 0;
}
