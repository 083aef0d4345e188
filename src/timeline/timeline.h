/* Delays the host's records, folds counts and charges, and sends all of them in time order. */
#ifndef OFFCPU_TIMELINE_TIMELINE_H
#define OFFCPU_TIMELINE_TIMELINE_H

#include "decode/step.h"
#include "timeline/folds.h"
#include "timeline/lanes.h"

struct timeline {
    struct agenda agenda;
    struct folds folds;
    struct lanes lanes;
    uint64_t last_kept_time;
};

void timeline_init(struct timeline *timeline, const struct timeline_options *options);
void timeline_deinit(struct timeline *timeline);

/* `wait_label` is NULL unless the step gives the stack of the thread's next wait. */
void timeline_keep(struct timeline *timeline, const struct step *step, const struct label *wait_label);
void timeline_count(struct timeline *timeline, const struct offcpu_sample *sample, uint64_t ordinal);
void timeline_charge(struct timeline *timeline, const struct charge *charge);

void timeline_send_before(struct timeline *timeline, uint64_t time);
/* Sends the rest. Returns the off-CPU time for which there was no room. */
uint64_t timeline_finish(struct timeline *timeline);

#endif
