/* The first pass: the totals, and what the second pass has to know in advance. It unwinds nothing. */
#pragma once

#include "incidents/suspects.h"
#include "trace/consumer.h"
#include "trace/source.h"
#include "trace/spikes.h"
#include "trace/throttles.h"
#include "trace/ticks.h"
#include "trace/untracedspins.h"

struct first_pass {
    const struct source *source;
    void *state; /* the source's */
    struct contents contents;
    struct consumer *consumer; /* or NULL */
    uint64_t cut_at;           /* the end of an interval of the live view, once it is known */

    struct catalog catalog;
    struct rows rows;
    struct threads threads;
    struct throttles throttles;
    struct untraced_spins untraced_spins;
    struct ticks ticks;
    struct spikes spikes;
    struct suspects suspects;
    struct messages messages;
    struct messages wait_messages;    /* only for a view that shows single waits */
    struct messages request_messages; /* likewise */
    bool out_of_memory;

    uint64_t sample_count;
    uint64_t quality[OFFCPU_REASON_COUNT];
    double ns_per_tick_weight; /* once it has finished */
    struct {
        uint64_t time;
        uint64_t wall_time;
    } wall_clock; /* one moment on both */
    bool misses_cpus;
    bool lacks_records;       /* the file is cut short or damaged */
    bool has_unplaced_losses; /* records are missing, and nothing says from when */
    bool has_many_orphans;    /* entries and exits without a partner */
};

/* The pass must not move afterwards. It has to be deinitialized after a failure too. `consumer` may be NULL. */
int first_pass_init(struct first_pass *pass, const struct offcpu_recording *recording, const struct source *source,
                    struct consumer *consumer);
void first_pass_deinit(struct first_pass *pass);

bool first_pass_needs_records(const struct first_pass *pass);
int first_pass_feed(struct first_pass *pass, const struct offcpu_record *record);
int first_pass_finish(struct first_pass *pass, uint64_t lost_samples);

bool first_pass_is_lower_bound(const struct first_pass *pass);
struct coverage first_pass_coverage(const struct first_pass *pass);

/* For the sources */

/* A span_sink, whose context is the pass. */
void first_pass_send(void *context, const struct span *span);
/* Marks the rows that are lower bounds, and sorts them. Their totals must be final. */
void first_pass_close_rows(struct first_pass *pass, bool lacks_lock_waits);
