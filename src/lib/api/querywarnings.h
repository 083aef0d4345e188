/* Tells the user what a query needed and the recording lacks. */
#pragma once

#include "aggregate/summary.h"
#include "trace/spansource.h"

void warn_about_query(const struct span_source *source, const struct summary *summary, struct messages *messages);
