/* The collector's records of requests and upstream calls, checked and made into spans. */
#pragma once

#include "base/messages.h"
#include "sums/sum.h"

/* A zeroed one is empty. */
struct request_totals {
    struct table endpoints;
    struct texts addresses;
    bool has_status;
    struct own_record status; /* the latest; only its numbers */
};

void request_totals_deinit(struct request_totals *totals);

/* The event must be one for requests. */
enum sum_result request_totals_take(struct request_totals *totals, const struct event *event,
                                    const struct catalog *catalog, const struct span_sink *sink);
bool request_totals_are_incomplete(const struct request_totals *totals);
void request_totals_warn(const struct request_totals *totals, struct messages *messages);
