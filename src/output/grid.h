/*
 * Lays rows out in columns that fit the page. A label comes first, and gets a line of its own if it is too long.
 * A zeroed grid is empty.
 */
#pragma once

#include "base/array.h"
#include "output/cells.h"
#include "output/formats.h"

#define MAX_COLUMNS 14

struct grid_row {
    struct label_text label;
    int indent;
    bool is_heading;
    struct cell cells[MAX_COLUMNS]; /* up to the first empty one */
    struct cell remark;             /* after the last cell */
    char below[8 * LINE_WIDTH];     /* lines that are printed as they are */
};

struct grid {
    struct array rows;
    struct grid_row spare; /* takes the writes when out of memory */
    bool out_of_memory;
};

struct grid_row *grid_add(struct grid *grid, int indent, const char *label);
/* `titles` ends with NULL, and the first is that of the labels. */
void grid_add_heading(struct grid *grid, const char *const *titles);
/* Adds to what stands below the row. */
__attribute__((format(printf, 2, 3))) void grid_add_below(struct grid_row *row, const char *format, ...);
void add_remark(struct cell *remark, const char *text);
/* Empties the grid. Returns false if it ran out of memory. */
bool grid_print(struct grid *grid, const struct page *page);

static inline int page_width(const struct page *page)
{
    return page->width ? page->width : LINE_WIDTH;
}

/* Takes pieces until one does not fit. Set the room, and zero the rest. */
struct line_text {
    int room;
    char text[4 * LINE_WIDTH];
};
__attribute__((format(printf, 2, 3))) void line_append(struct line_text *line, const char *format, ...);

/* Starts a section, after a blank line unless it is the first. */
__attribute__((format(printf, 2, 3))) void print_title(struct page *page, const char *format, ...);
/* Breaks the text at spaces, and indents further lines. The line has `column` columns so far. */
void print_wrapped(FILE *out, size_t column, const char *text);
void print_wrapped_at(FILE *out, size_t column, size_t width, const char *text);
/* An escape sequence, or nothing if the page has no colour. */
const char *colour(const struct page *page, const char *sequence);

#define BOLD "\033[1m"
#define PLAIN "\033[0m"
