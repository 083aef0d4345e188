/* The live view. */
#pragma once

#include "aggregate/threadgroups.h"
#include "record/request.h"

#define TOP_ALTERNATIVE                                                                                                \
    "Without BPF, record with perf and read the report: hotspot-softirq record --backend perf -p PID -- sleep 5 && "   \
    "hotspot-softirq report"

struct top_options {
    struct request request;
    uint64_t interval_ns;
    uint64_t interval_count; /* 0 for no limit */
    bool prints_json;
    enum thread_grouping grouping;
    enum activity order;
    size_t max_threads; /* 0 for all; the terminal shows as many as fit */
};

/* Prints its own errors, and returns the exit status. */
int top_run(const struct top_options *options);
