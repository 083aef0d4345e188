/* The requests by port and the upstream calls, as the tables and the JSON show them. */
#pragma once

#include "output/formats.h"

#include <jansson.h>

bool print_requests(struct page *page, const struct summary *summary);
/* The busiest ports that both sides have. */
bool print_request_changes(struct page *page, const struct comparison *comparison);
json_t *request_lines_value(const struct summary *summary, const struct array *lines);
json_t *request_line_object(const struct summary *summary, const struct request_line *line);
