/* The first pass: the totals, and what the second pass has to know in advance. */
#ifndef OFFCPU_SURVEY_SURVEY_H
#define OFFCPU_SURVEY_SURVEY_H

#include "base/messages.h"
#include "pair/pairer.h"
#include "scale/scaler.h"
#include "survey/throttles.h"

/* Rides on the survey's pass. */
struct offcpu_listener {
    void *context;
    void (*start)(void *context, struct offcpu_survey *survey);
    /* Comes before the step is paired. What it returns for an entry is the interval's `entry_stack`. */
    offcpu_stack (*step)(void *context, const struct step *step);
    void (*paired)(void *context, const struct interval *interval);
};

struct offcpu_survey {
    struct catalog catalog;
    struct rows rows;
    struct pairer pairer;
    struct scaler scaler;
    struct throttles throttles;
    struct plan plan;
    struct messages messages;
    const struct offcpu_listener *listener;
    bool out_of_memory;

    uint64_t record_count;
    uint64_t sample_count;
    uint64_t pair_count;
    uint64_t lost_records;
    bool is_ftrace;
    bool misses_cpus;
    bool lacks_records; /* the file is cut short or damaged */
    bool has_switch_records;
    bool skips_wait_stacks;        /* sched_switch is thinned */
    bool has_skipping_samples;     /* a period above 1 in an event that promised every sample */
    uint64_t longest_span_ns;      /* from an entry to its exit */
    struct array unpaired_entries; /* their ordinals, sorted at the end */
};

bool survey_can_charge(const struct offcpu_survey *survey, const struct family *family);
double survey_throttled_clock_share(const struct offcpu_survey *survey);
bool survey_found_unpaired(const struct offcpu_survey *survey, const struct step *entry);

#endif
