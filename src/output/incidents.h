/* Incidents, as the tables and the JSON show them. */
#pragma once

#include "output/formats.h"

#include <jansson.h>

bool print_incidents(struct page *page, const struct summary *summary);
/* Such as "96% running keysCommand" */
struct label_text incident_gist(const struct listed_incident *listed);
json_t *incident_object(const struct summary *summary, const struct listed_incident *listed);
