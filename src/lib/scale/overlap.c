#include "scale/overlap.h"

bool overlap_ran_alone(const struct overlap *overlap)
{
    return overlap->has_counted && !overlap->full_count && !overlap->thinned_count;
}

uint64_t overlap_settle(struct overlap *overlap, uint64_t period)
{
    /* The thinned events stay enabled beside the full ones. */
    uint64_t seen = overlap->full_count > overlap->thinned_count ? overlap->full_count : overlap->thinned_count;
    /* Far more than a period means that the counting event was disabled meanwhile. */
    bool ran_beside = overlap->has_counted && seen / 2 < period;
    *overlap = (struct overlap){.has_counted = true};
    if (!ran_beside)
        return period;
    return seen < period ? period - seen : 0;
}
