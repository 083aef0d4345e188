#include "output/blocks.h"

#include "output/objects.h"

#include <stdlib.h>

bool blocks_open(struct blocks *blocks, const struct page *page)
{
    *blocks = (struct blocks){0};
    if (!page_draft_open(&blocks->draft, page))
        return false;
    blocks->list = json_array();
    blocks->draft.page.blocks = blocks;
    blocks->draft.page.has_colour = false;
    return true;
}

static void take_text(struct blocks *blocks)
{
    const struct page_draft *draft = &blocks->draft;
    if (fflush(draft->page.out) || draft->size == blocks->taken_size)
        return;
    blocks->list = appended(
        blocks->list, json_pack("{ss%}", "text", draft->text + blocks->taken_size, draft->size - blocks->taken_size));
    blocks->taken_size = draft->size;
}

json_t *blocks_close(struct blocks *blocks, bool is_whole)
{
    take_text(blocks);
    is_whole &= page_draft_close(&blocks->draft);
    free(blocks->draft.text);
    if (is_whole)
        return blocks->list;
    json_decref(blocks->list);
    return NULL;
}

void blocks_add_title(struct blocks *blocks, const char *title)
{
    take_text(blocks);
    blocks->list = appended(blocks->list, json_pack("{ss}", "title", title));
}

static json_t *row_object(const struct grid_row *row)
{
    json_t *cells = json_array();
    for (size_t column = 0; column < MAX_COLUMNS && *row->cells[column].text; column++)
        cells = appended(cells, json_string(row->cells[column].text));
    return json_pack("{ss si sb so ss ss}", "label", row->label.text, "indent", row->indent, "heading", row->is_heading,
                     "cells", cells, "remark", row->remark.text, "below", row->below);
}

void blocks_add_grid(struct blocks *blocks, const struct grid *grid)
{
    take_text(blocks);
    if (!grid->rows.count)
        return;
    json_t *rows = json_array();
    ARRAY_FOR_EACH (const struct grid_row, row, &grid->rows)
        rows = appended(rows, row_object(row));
    blocks->list = appended(blocks->list, json_pack("{so}", "rows", rows));
}
