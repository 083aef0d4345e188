/* What the opaque structs of the first pass hold. */
#pragma once

#include "trace/spansource.h"

struct offcpu_survey {
    struct first_pass pass;
    /* What only a survey from perf's header knows */
    struct table recorded_cpus;
    uint32_t online_cpu_count;
    bool has_user_tracepoints;
};

struct offcpu_listener {
    struct span_source *spans;
};
