/*
 * Counts softirqs, and estimates their time, from entries and exits that were thinned independently, as by -F.
 *
 * A sample's period is the number of events until its counter's next sample, so each sample has a known ordinal.
 * Neighbouring samples belong to different softirqs, and are never paired for being neighbours.
 */
#pragma once

#include "scale/estimate.h"

struct ordinals {
    struct estimate estimate;
    const struct family *family;
    const struct event_info *charged_end; /* the end whose samples get the time */
    struct array marks;
    uint64_t first_loss; /* an ordinal of records, or 0. The two ends' ordinals disagree after it. */
};

void ordinals_init(struct ordinals *ordinals, const struct family *family);

int ordinals_event(struct ordinals *ordinals, const struct event *event, struct sampled_thread *thread);
int ordinals_finish(struct ordinals *ordinals, struct sampled_threads *threads);
