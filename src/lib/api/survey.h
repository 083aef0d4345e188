/* What the opaque structs of the first pass hold. */
#pragma once

#include "trace/spansource.h"

struct offcpu_survey {
    struct first_pass pass;
};

struct offcpu_listener {
    struct span_source *spans;
};
