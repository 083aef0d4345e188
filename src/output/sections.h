/* The sections of the tables for people. Each prints nothing if it has no figures, and returns false when out of
 * memory. */
#pragma once

#include "output/grid.h"

bool print_thread_times(struct page *page, const struct summary *summary);
bool print_waits(struct page *page, const struct summary *summary);
bool print_stalls(struct page *page, const struct summary *summary);
bool print_machine(struct page *page, const struct summary *summary);

bool print_pool_changes(struct page *page, const struct comparison *comparison);
