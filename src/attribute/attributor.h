/* The second pass: gives a stack to each interval, and to each charge that the survey has planned. */
#ifndef OFFCPU_ATTRIBUTE_ATTRIBUTOR_H
#define OFFCPU_ATTRIBUTE_ATTRIBUTOR_H

#include "attribute/lender.h"
#include "survey/survey.h"

struct attribution_observer {
    void *context;
    /* As in offcpu_host. */
    offcpu_stack (*current_stack)(void *context, size_t skipped_frames);
    /* Not in time order: see attributor_lag_ns(). */
    void (*charged)(void *context, const struct charge *charge);
    /* Each entry of a charged family, paired or not, with the stack that it ends up with. May be NULL. */
    void (*closed)(void *context, const struct step *entry, offcpu_stack stack);
};

struct attributor {
    struct offcpu_survey *survey;
    unsigned kinds;
    struct attribution_observer observer;
    struct pairer pairer;
    struct lender lender;
    bool out_of_memory;

    uint64_t record_count;
    uint64_t now;
    size_t next_planned;
    offcpu_stack stack_of_pair; /* of the interval that the current record has closed */
};

/* `kinds` has a bit for each offcpu_kind. The attributor must not move afterwards. */
void attributor_init(struct attributor *attributor, struct offcpu_survey *survey, unsigned kinds,
                     const struct attribution_observer *observer);
void attributor_deinit(struct attributor *attributor);

/* Takes the records that the survey took, and returns each one's step. */
int attributor_feed(struct attributor *attributor, const struct offcpu_record *record, struct step *step);
int attributor_finish(struct attributor *attributor);
void attributor_note_borrowed_stacks(const struct attributor *attributor, struct messages *messages);

bool attributor_charges(const struct attributor *attributor, const struct family *family);
/* No charge begins more than this before the record that causes it. */
uint64_t attributor_lag_ns(const struct attributor *attributor);

#endif
