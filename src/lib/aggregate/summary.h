/* The answer to a query, made from an aggregate without changing it. */
#pragma once

#include "aggregate/aggregate.h"
#include "aggregate/findings.h"
#include "model/provenance.h"

struct kind_summary {
    bool has_time;
    bool is_exact; /* a missing line means exactly zero */
    size_t hidden_groups;
};

struct summary {
    struct offcpu_statement statement; /* what the installed headers show of it. Its messages are left to the caller. */
    struct kind_summary kinds[KIND_COUNT];
    const struct aggregate *aggregate;
    struct coverage coverage;
    const struct provenance *provenance; /* left to the caller; NULL in the live view */
    bool out_of_memory;

    struct row_totals totals;
    struct array threads; /* the busiest first; see summary_split() */
    /* For each of those, unless they are omitted. The details are written when they are asked for. */
    struct offcpu_budget *budgets;
    struct offcpu_budget_details *details;
    struct pools pools;
    struct array waits; /* of struct listed_wait */
    struct blame_lists blame;
    struct array stalls;   /* of struct listed_stall */
    struct array handlers; /* the lines of the largest softirq by handler, the largest first */
    struct array wall_stacks;
    struct texts texts;
    struct lock_site_list locks;
    struct machine_summary machine;
    bool has_requests;     /* they were recorded, and pass the filters: no sum of them has a thread */
    struct array requests; /* of struct request_line, as is the next */
    struct array upstreams;
    struct incident_list incidents;
    struct finding findings[MAX_FINDINGS];
    size_t finding_count;

    struct array lines;
    struct array groups;
    struct array latencies;
    struct array owners;
    struct array slowest;
};

/* Returns false when out of memory. It has to be deinitialized either way, as a zeroed one may be. */
bool summary_init(struct summary *summary, const struct aggregate *aggregate, const struct coverage *coverage);
void summary_deinit(struct summary *summary);

/* Of one of the threads. It is made anew, since it takes more memory than what it is made from. */
struct wall_split summary_split(const struct summary *summary, size_t index);

/* Appends a copy, or sets `out_of_memory`. */
void summary_append(struct summary *summary, struct array *array, const void *item, size_t size);

/* All threads on all CPUs, without a filter. */
bool summary_covers_machine(const struct summary *summary);
/* Without a name, that of the largest row of the kind. */
enum bias summary_bias(const struct summary *summary, enum offcpu_kind kind, const char *name);
