/* What was recorded, for the head of the text and for JSON. */
#pragma once

#include "output/formats.h"

#include <jansson.h>

/* Two lines at most */
void print_provenance(struct page *page, const struct summary *summary);
/* With the key `recording`; empty in the live view. NULL when out of memory. */
json_t *provenance_object(const struct summary *summary);
/* Such as "nginx" or "the whole machine". The summary has a provenance. */
const char *recorded_subject(const struct summary *summary);
