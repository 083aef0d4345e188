/* The first pass: the totals, and what the second pass has to know in advance. It unwinds nothing. */
#pragma once

#include "base/messages.h"
#include "pair/pairer.h"
#include "scale/scaler.h"
#include "sums/totals.h"
#include "trace/longwaits.h"
#include "trace/spikes.h"
#include "trace/throttles.h"
#include "trace/ticks.h"
#include "trace/untracedspins.h"

struct span_source;

struct first_pass {
    struct catalog catalog;
    struct rows rows;
    struct threads threads;
    struct pairer pairer;
    struct scaler scaler;
    struct sum_totals sums;
    struct throttles throttles;
    struct untraced_spins untraced_spins;
    struct ticks ticks;
    struct spikes spikes;
    struct plan plan;
    struct messages messages;
    struct span_source *spans; /* or NULL */
    bool out_of_memory;

    uint64_t sample_count;
    uint64_t pair_count;
    double ns_per_tick_weight; /* once it has finished */
    struct {
        uint64_t time;
        uint64_t wall_time;
    } wall_clock; /* one moment on both */
    bool misses_cpus;
    bool lacks_records;            /* the file is cut short or damaged */
    bool skips_wait_stacks;        /* sched_switch is thinned */
    bool has_skipping_samples;     /* a period above 1 in an event that promised every sample */
    uint64_t longest_interval_ns;  /* from an entry to its exit, without those below */
    struct table long_waits;       /* only for a charger */
    struct array unpaired_entries; /* their ordinals, sorted at the end */
};

/* The pass must not move afterwards. It has to be deinitialized after a failure too. */
int first_pass_init(struct first_pass *pass, const struct offcpu_recording *recording, struct span_source *spans);
void first_pass_deinit(struct first_pass *pass);

/* A span_sink for the tracker, the sums and the span source. The context is the pass. */
void first_pass_take_span(void *context, const struct span *span);

int first_pass_feed(struct first_pass *pass, const struct offcpu_record *record);
int first_pass_finish(struct first_pass *pass, uint64_t lost_samples);

bool first_pass_needs_records(const struct first_pass *pass);
bool first_pass_can_charge(const struct first_pass *pass, const struct family *family);
double first_pass_throttled_clock_share(const struct first_pass *pass);
/* As in struct coverage */
uint64_t first_pass_wall_clock_offset(const struct first_pass *pass);
bool first_pass_found_unpaired(const struct first_pass *pass, const struct event *entry);
