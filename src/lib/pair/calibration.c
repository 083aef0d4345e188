#include "pair/calibration.h"

static void add_gap(struct sample_cost *cost, uint64_t gap)
{
    cost->gaps[cost->gap_count++ % RECENT_GAPS] = gap;
    size_t count = cost->gap_count < RECENT_GAPS ? cost->gap_count : RECENT_GAPS;

    uint64_t sorted[RECENT_GAPS] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t slot = i;
        for (; slot && sorted[slot - 1] > cost->gaps[i]; slot--)
            sorted[slot] = sorted[slot - 1];
        sorted[slot] = cost->gaps[i];
    }
    cost->ns = sorted[(count - 1) / 2];
}

uint64_t calibration_run_extend(struct calibration_run *run, const struct event *event, struct sample_cost *cost)
{
    const struct event_info *chosen = event->info->calibrates ? event->info->calibrates : event->info;
    bool continues = run->length && run->length <= chosen->calibration_count && run->last != event->info &&
                     run->vector == event->subject;
    uint64_t gap = continues ? event->place.time - run->time : 0;
    *run = (struct calibration_run){event->info, event->place.time, event->subject, continues ? run->length + 1 : 1};
    if (continues && run->length > chosen->calibration_count)
        add_gap(cost, gap);
    return gap;
}
