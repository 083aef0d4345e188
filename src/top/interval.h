/* One interval of the live view. It is a recording of its own, which both passes read at once, as its records come. */
#pragma once

#include "aggregate/summary.h"
#include "perfdata/records.h"
#include "symbols/kernelsymbols.h"

struct interval_options {
    const struct kernel_symbols *functions; /* they must outlive the interval */
    uint64_t frequency;
    bool counts_cycles;
    bool has_locks;
};

struct live_interval;

/* The first sample must be a status. Returns NULL when out of memory. */
struct live_interval *interval_new(const struct interval_options *options, uint64_t start);
void interval_free(struct live_interval *interval);

/* Before any record that reaches past it. */
void interval_set_end(struct live_interval *interval, uint64_t end);

/* The program's part of a sample's stack, innermost first */
struct user_frames {
    const struct offcpu_frame *items;
    size_t count;
};

/* `cgroup` may be NULL. */
void interval_add_sample(struct live_interval *interval, const struct own_sample *sample, const char *cgroup,
                         struct user_frames frames);
void interval_add_tick(struct live_interval *interval, const struct offcpu_place *place, uint64_t period,
                       const struct sample_stack *stack, struct user_frames frames);
/* Any but a sample */
void interval_add_record(struct live_interval *interval, const struct offcpu_record *record);

/* To be called once. The result is the interval's, or NULL when out of memory. */
const struct summary *interval_summarize(struct live_interval *interval);
