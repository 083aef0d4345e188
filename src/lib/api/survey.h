/* What the opaque structs of the first pass hold. */
#ifndef OFFCPU_API_SURVEY_H
#define OFFCPU_API_SURVEY_H

#include "trace/spansource.h"

struct offcpu_survey {
    struct first_pass pass;
};

struct offcpu_listener {
    struct span_source *spans;
};

#endif
