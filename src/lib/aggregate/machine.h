/* The softirqs of the whole machine, by CPU and vector, whichever threads paid for them. */
#pragma once

#include "model/source.h"
#include "model/span.h"

struct machine_softirqs {
    struct machine_key {
        uint32_t cpu;
        uint32_t vector;
    } key;
    uint64_t count;
    uint64_t ns;
};

/* These return false when out of memory. */
bool machine_add(struct table *totals, const struct span *span, const struct span_request *request);
/* By CPU, and then by vector. */
bool machine_list(const struct table *totals, struct array *list);
