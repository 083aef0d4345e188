/* The report's JSON as objects, for the formats that hold it. Each returns NULL when out of memory. */
#pragma once

#include "output/formats.h"

#include <jansson.h>

/* What holds for the whole recording */
json_t *recording_object(const struct summary *summary);
json_t *report_object(const struct page *page, const struct summary *summary);
json_t *comparison_object(const struct page *page, const struct comparison *comparison);
