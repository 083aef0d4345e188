/* The trace's slices for slow requests, upstream calls and incidents. */
#pragma once

#include "output/reportlists.h"

/* Each event's time counts from the report's start. */
void send_request_events(struct item_sink *sink, const struct summary *summary);
