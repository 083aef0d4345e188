/* Says what a softirq is, below the first section that has the word. */
#pragma once

#include "output/draft.h"

/* Returns false when out of memory. */
typedef bool section_printer(struct page *page, const struct summary *summary);

/* Closes the draft, prints it, and frees its text. Returns false when out of memory. */
bool print_glossed(struct page *page, struct page_draft *draft);
/* The list ends with NULL. */
bool print_sections(struct page *page, const struct summary *summary, section_printer *const *sections);
