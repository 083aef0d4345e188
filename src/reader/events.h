/* Describes a recording's events to liboffcpu. */
#pragma once

#include "passes.h"
#include "perfdata/recording.h"

/* Returns NULL when out of memory. */
struct offcpu_survey *start_survey(const struct recording *recording, const struct pass_options *options);
