/* Turns subtotals into lines, and lines into ordered groups. */
#pragma once

#include "aggregate/summary.h"

/* Fills the summary's lines and groups. */
void groups_build(struct summary *summary);
/* One line for each of these subtotals, in the query's order. The keys' numbers are thread ids. */
void groups_list(struct summary *summary, const struct subtotals *subtotals, struct array *lines);

/* By kind, key and name: 0 only for lines that stand for the same thing. */
int line_compare(const struct offcpu_line *first, const struct offcpu_line *second);
