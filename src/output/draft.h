/* Text that is printed into memory first, to be measured or cut. */
#pragma once

#include "output/formats.h"

struct page_draft {
    struct page page; /* to print to */
    char *text;
    size_t size;
};

/* It continues `page`, and must not move. Both return false when out of memory. The caller frees `text` either way. */
bool page_draft_open(struct page_draft *draft, const struct page *page);
bool page_draft_close(struct page_draft *draft);
size_t page_draft_lines(const struct page_draft *draft);

/* As print_wrapped() after the label. What exceeds `max_lines` or the page's width is left to --full. */
bool print_wrapped_within(struct page *page, const char *label, const char *text, size_t max_lines);
