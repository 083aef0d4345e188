/* The softirqs and the other network work of the whole machine, by CPU, whichever threads paid for them. */
#pragma once

#include "aggregate/threadtimes.h"
#include "base/saturate.h"
#include "base/statistics.h"
#include "model/machinecounters.h"

/* The last is for what the clock cannot tell apart. */
#define MACHINE_VECTORS (NAMED_VECTORS + 1)

struct vector_total {
    uint64_t count;
    uint64_t ns;
};

struct machine_cpu {
    uint64_t cpu;
    struct vector_total counted[MACHINE_VECTORS]; /* in the kernel, for all threads */
    struct vector_total traced[MACHINE_VECTORS];  /* for the recorded threads */
    uint64_t counters[MACHINE_COUNTER_COUNT];
    uint64_t paid_ns;      /* by the ordinary threads that pass the filters */
    uint64_t target_ticks; /* the weight of theirs */
};

/* A zeroed one is empty. */
struct machine {
    struct table cpus;
    struct machine_cpu *latest_cpu;
    const struct offcpu_row *latest_row;
    size_t latest_vector;
    uint64_t passing_ns[MACHINE_VECTORS]; /* of any thread that passes the filters */

    /* The kernel's counts come for one window of time after another. */
    struct window {
        uint64_t start;
        uint64_t end;
        uint64_t ns;
    } window;
    struct tally rates; /* of the earlier windows, in nanoseconds a second */
};

/* For a span that feeds FEEDS_MACHINE or FEEDS_MODES, or a softirq's FEEDS_TOTALS. Returns false when out of memory. */
bool machine_add(struct machine *machine, const struct span *span, bool passes, const struct span_request *request);
uint64_t machine_steal_ns(const struct machine *machine, uint32_t cpu_number);

/* Of one CPU, or of all. */
struct machine_figures {
    uint32_t cpu;
    struct vector_total vectors[MACHINE_VECTORS];
    uint64_t counters[MACHINE_COUNTER_COUNT];
    uint64_t softirq_ns; /* with the polls outside softirqs */
    uint64_t paid_ns;
    uint64_t target_ticks;
};

struct machine_summary {
    bool is_known;
    bool has_counters;
    bool counts_targets; /* the counters of the targets are those of the threads that pass the filters */
    enum offcpu_method method;
    bool is_lower_bound;
    uint64_t error_ns;
    double rate_error; /* the 95% bound on the nanoseconds a second, by how they vary among the windows */
    struct machine_figures total;
    struct array cpus; /* of struct machine_figures, in their order */
};

/* Returns false when out of memory. */
bool machine_summarize(struct machine_summary *summary, const struct machine *machine, const struct coverage *coverage,
                       const struct row_totals *totals, const struct offcpu_query *query);

static inline uint64_t machine_network_ns(const struct machine_figures *figures)
{
    return saturating_sum(figures->vectors[NET_RX].ns, figures->counters[MACHINE_POLL_NS]);
}

/* Of the clock's ticks in NET_RX. */
static inline double machine_netfilter_share(const struct machine_figures *figures)
{
    uint64_t ticks = figures->counters[MACHINE_NET_RX_TICKS];
    return ticks ? (double)at_most(figures->counters[MACHINE_NETFILTER_TICKS], ticks) / (double)ticks : 0;
}
