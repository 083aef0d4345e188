/* What the page needs, beside the report's JSON, to show incidents and to lead from a finding to its stacks. */
#pragma once

#include "output/lanes.h"

/* The page's colour and filter for a cause */
const char *cause_kind(enum cause cause);

/* Each returns NULL when out of memory. */
json_t *page_incidents_value(const struct summary *summary, const struct lanes *lanes, size_t count);
/* For each finding */
json_t *evidence_value(const struct summary *summary, const struct lanes *lanes);
/* For each of the slowest */
json_t *stall_extras_value(const struct summary *summary);
