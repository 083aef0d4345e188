/* The requests by port, and the upstream calls by address. */
#pragma once

#include "aggregate/durations.h"
#include "base/table.h"
#include "model/source.h"

struct request_line {
    const struct endpoint *endpoint;
    uint64_t count;
    uint64_t merged_count;
    uint64_t queued_ns;
    uint64_t served_ns;
    uint64_t p50_ns;
    uint64_t p99_ns;
    uint64_t p999_ns;
    uint64_t max_ns;
};

struct listed_request {
    const struct endpoint *endpoint;
    struct slow_request request;
};

/* A zeroed one is empty. */
struct request_sums {
    struct table by_endpoint;
    struct array slow; /* of struct listed_request, only with the history */
};

void request_sums_deinit(struct request_sums *sums);

/* These return false when out of memory. A slow request counts if it overlaps the range of time. */
bool request_sums_add(struct request_sums *sums, const struct span *span, const struct offcpu_query *query,
                      bool keeps_slow);
/* Appends a struct request_line for each port, or for each upstream: the one with the most time first. */
bool request_sums_list(const struct request_sums *sums, bool of_upstreams, struct array *lines);
