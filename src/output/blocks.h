/* Takes sections of the text report as JSON, so that the page has the very same tables. */
#pragma once

#include "output/draft.h"
#include "output/grid.h"

#include <jansson.h>

/* Each block is a `title`, the `rows` of a grid, or other `text`. */
struct blocks {
    struct page_draft draft; /* print to its page */
    size_t taken_size;
    json_t *list; /* NULL once memory has run out */
};

/* It must not move. Returns false when out of memory, and then needs no closing. */
bool blocks_open(struct blocks *blocks, const struct page *page);
/* Returns the list, or NULL when out of memory or unless `is_whole`. */
json_t *blocks_close(struct blocks *blocks, bool is_whole);

void blocks_add_title(struct blocks *blocks, const char *title);
void blocks_add_grid(struct blocks *blocks, const struct grid *grid);
