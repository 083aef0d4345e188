/* The sections of the tables for people. Each prints nothing if it has no figures, and returns false when out of
 * memory. */
#pragma once

#include "output/grid.h"

bool print_thread_times(struct page *page, const struct summary *summary);
bool print_waits(struct page *page, const struct summary *summary);
bool print_blame(struct page *page, const struct summary *summary);
bool print_stalls(struct page *page, const struct summary *summary);
bool print_machine(struct page *page, const struct summary *summary);
bool print_kinds(struct page *page, const struct summary *summary);
bool print_handlers(struct page *page, const struct summary *summary);
bool print_latencies(struct page *page, const struct summary *summary);
bool print_histograms(struct page *page, const struct summary *summary);
bool print_quality(struct page *page, const struct summary *summary);

/* The short forms, for the one screen */
bool print_thread_bars(struct page *page, const struct summary *summary, size_t max_rows);
bool print_largest_rows(struct page *page, const struct summary *summary, enum offcpu_kind kind, size_t max_rows);
bool print_largest_locks(struct page *page, const struct summary *summary, size_t max_rows);

bool print_lock_totals(struct page *page, const struct summary *summary);
bool print_lock_sites(struct page *page, const struct summary *summary);
bool print_owners(struct page *page, const struct summary *summary);
void print_disturbance(struct page *page, const struct summary *summary);
/* By their softirq time */
bool is_among_busiest(const struct machine_figures *cpu, const struct array *cpus, size_t count);
/* They add up to 1000. */
void wall_shares(const struct wall_split *split, unsigned thousandths[PART_COUNT]);
/* Below a lock's line by caller */
void add_program_callers(struct grid *grid, const struct summary *summary, const struct offcpu_line *line);

void print_comparison_head(struct page *page, const struct comparison *comparison);
/* Of the requests, the machine and the rows */
bool print_changes(struct page *page, const struct comparison *comparison);
bool print_pool_changes(struct page *page, const struct comparison *comparison);
