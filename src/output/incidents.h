/* Incidents, as the tables and the JSON show them. */
#pragma once

#include "output/formats.h"

#include <jansson.h>

/* Of an incident. Smaller parts are shown together. */
#define LEAST_SHOWN_PART 0.02

bool print_incidents(struct page *page, const struct summary *summary);
/* Such as "96% running keysCommand" */
struct label_text incident_gist(const struct listed_incident *listed);
json_t *incident_object(const struct summary *summary, const struct listed_incident *listed);
/* The same without its parts, and one of those */
json_t *incident_head_object(const struct summary *summary, const struct listed_incident *listed);
json_t *incident_part_object(const struct incident_part *part);
