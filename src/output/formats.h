/* Prints summaries. The functions return false when out of memory; the stream keeps write errors. */
#pragma once

#include "aggregate/results.h"

#include <stdio.h>

#define LINE_WIDTH 100

struct page {
    FILE *out;
    bool has_colour;
    bool is_full; /* every table, and not one screen */
    bool shows_histograms;
    bool groups_pools;
    bool shows_idle_threads;
    size_t max_threads; /* 0 for all */
    int width;          /* of the live view, where a row never takes two lines; else 0 */
    size_t detail_rows; /* of each table but the threads', on its screen and in HTML; else 0 */
    bool has_text;
    bool lacks_gloss;      /* see gloss.h */
    struct blocks *blocks; /* takes the titles and the grids in place of `out`; or NULL */
};

static inline size_t threads_shown(const struct page *page, size_t count)
{
    return page->max_threads && page->max_threads < count ? page->max_threads : count;
}

/* For the tables beside that of the threads. */
static inline size_t details_shown(const struct page *page, size_t count, size_t usual_limit)
{
    return at_most(count, page->detail_rows ? page->detail_rows : page->max_threads ? usual_limit : count);
}

struct comparison {
    struct runs sides[2];
    /* The typical run of each */
    const struct summary *before;
    const struct summary *after;
    const struct offcpu_difference *differences;
    size_t count;
    struct machine_change machine;
};

static inline bool has_several_runs(const struct comparison *comparison)
{
    return comparison->sides[0].count + comparison->sides[1].count > 2;
}

bool print_table(struct page *page, const struct summary *summary);
bool print_json(struct page *page, const struct summary *summary);
/* One line, for an interval of the live view */
bool print_live_json(struct page *page, const struct summary *summary, const struct thread_groups *groups);
bool print_csv(struct page *page, const struct summary *summary);
bool print_folded(struct page *page, const struct summary *summary);
bool print_wall_stacks(struct page *page, const struct summary *summary);
bool print_html(struct page *page, const struct summary *summary);
bool print_trace(struct page *page, const struct summary *summary);
bool print_lkp(struct page *page, const struct summary *summary);
/* The format has no way to say that a figure is unknown. */
bool suits_lkp(const struct summary *summary);

bool print_comparison_table(struct page *page, const struct comparison *comparison);
bool print_comparison_json(struct page *page, const struct comparison *comparison);
bool print_comparison_html(struct page *page, const struct comparison *comparison);
bool print_comparison_csv(struct page *page, const struct comparison *comparison);

/* Lines of the form "Warning: ...", broken at spaces. */
void print_messages(FILE *out, const struct offcpu_survey *survey);
/* `subject` may be NULL. */
void print_message(FILE *out, const char *subject, const struct offcpu_message *message);
void print_summary_messages(FILE *out, const char *subject, const struct summary *summary);
/* Those of each run, under its side and its number */
void print_comparison_messages(FILE *out, const struct runs sides[2]);
