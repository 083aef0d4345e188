#include "pair/twins.h"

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

uint64_t twin_run_extend(struct twin_run *run, const struct step *step, struct sample_cost *cost)
{
    const struct source *chosen = step->source->twin_of ? step->source->twin_of : step->source;
    bool continues =
        run->length && run->length <= chosen->twin_count && run->last != step->source && run->vector == step->subject;
    uint64_t gap = continues ? step->place.time - run->time : 0;
    *run = (struct twin_run){step->source, step->place.time, step->subject, continues ? run->length + 1 : 1};
    if (continues && run->length > chosen->twin_count)
        add_gap(cost, gap);
    return gap;
}
