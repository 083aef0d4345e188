/* Prints summaries. The functions return false when out of memory; the stream keeps write errors. */
#pragma once

#include "aggregate/verdict.h"

#include <stdio.h>

struct page {
    FILE *out;
    bool has_colour;
    bool shows_histograms;
    bool groups_pools;
    size_t max_threads; /* 0 for all */
    bool has_text;
};

static inline size_t threads_shown(const struct page *page, size_t count)
{
    return page->max_threads && page->max_threads < count ? page->max_threads : count;
}

struct comparison {
    const struct offcpu_statement *before;
    const struct offcpu_statement *after;
    const struct offcpu_difference *differences;
    size_t count;
    struct machine_change machine;
};

bool print_table(struct page *page, const struct offcpu_statement *summary);
bool print_json(struct page *page, const struct offcpu_statement *summary);
bool print_csv(struct page *page, const struct offcpu_statement *summary);
bool print_folded(struct page *page, const struct offcpu_statement *summary);
bool print_wall_stacks(struct page *page, const struct offcpu_statement *summary);
bool print_lkp(struct page *page, const struct offcpu_statement *summary);
/* The format has no way to say that a figure is unknown. */
bool suits_lkp(const struct offcpu_statement *summary);

bool print_comparison_table(struct page *page, const struct comparison *comparison);
bool print_comparison_json(struct page *page, const struct comparison *comparison);
bool print_comparison_csv(struct page *page, const struct comparison *comparison);

/* Lines of the form "Warning: ...", broken at spaces. */
void print_messages(FILE *out, const struct offcpu_survey *survey);
/* `subject` may be NULL. */
void print_message(FILE *out, const char *subject, const struct offcpu_message *message);
void print_summary_messages(FILE *out, const char *subject, const struct offcpu_statement *summary);
