#include "output/grid.h"

#include "output/blocks.h"

#include <stdarg.h>
#include <string.h>

#define SHORTEST_CUT_LABEL 10

struct layout {
    int label_width;
    int gap;
    int widths[MAX_COLUMNS];
};

struct grid_row *grid_add(struct grid *grid, int indent, const char *label)
{
    struct grid_row *row = array_append(&grid->rows, sizeof(*row));
    grid->out_of_memory |= !row;
    row = row ? row : &grid->spare;
    row->indent = indent;
    row->label = label_text_of("%s", label);
    return row;
}

void grid_add_heading(struct grid *grid, const char *const *titles)
{
    struct grid_row *row = grid_add(grid, 0, titles[0]);
    row->is_heading = true;
    for (size_t column = 0; titles[column + 1]; column++)
        row->cells[column] = cell_of("%s", titles[column + 1]);
}

void grid_add_below(struct grid_row *row, const char *format, ...)
{
    size_t length = strlen(row->below);
    va_list arguments;
    va_start(arguments, format);
    format_whole(row->below + length, sizeof(row->below) - length, format, arguments);
    va_end(arguments);
}

void line_append(struct line_text *line, const char *format, ...)
{
    size_t length = strlen(line->text);
    va_list arguments;
    va_start(arguments, format);
    bool is_whole = format_whole(line->text + length, sizeof(line->text) - length, format, arguments);
    va_end(arguments);
    line->room = is_whole ? line->room - width_of(line->text + length) : -1;
    if (line->room < 0)
        line->text[length] = '\0';
}

void add_remark(struct cell *remark, const char *text)
{
    *remark = cell_of("%s%s%s", remark->text, *remark->text ? ", " : "", text);
}

static int larger(int first, int second)
{
    return first > second ? first : second;
}

static int label_width(const struct grid_row *row)
{
    return row->indent + width_of(row->label.text);
}

static int width_after_label(const struct layout *layout, const struct grid_row *row)
{
    int width = *row->remark.text ? 2 + width_of(row->remark.text) : 0;
    for (size_t column = 0; column < MAX_COLUMNS && *row->cells[column].text; column++)
        width += layout->gap + layout->widths[column];
    return width;
}

/* Returns whether every label has room beside its cells. */
static bool lay_out(struct layout *layout, const struct grid_row *rows, size_t count, int gap, const struct page *page)
{
    *layout = (struct layout){.gap = gap};
    for (size_t i = 0; i < count; i++) {
        for (size_t column = 0; column < MAX_COLUMNS; column++)
            layout->widths[column] = larger(layout->widths[column], width_of(rows[i].cells[column].text));
    }
    int rest = 0;
    for (size_t i = 0; i < count; i++)
        rest = larger(rest, width_after_label(layout, &rows[i]));

    bool all_fit = true;
    for (size_t i = 0; i < count; i++) {
        if (label_width(&rows[i]) + rest <= page_width(page))
            layout->label_width = larger(layout->label_width, label_width(&rows[i]));
        else
            all_fit = false;
    }
    if (page->width && !all_fit)
        layout->label_width = larger(page->width - rest, SHORTEST_CUT_LABEL);
    return all_fit;
}

static void print_row(const struct page *page, const struct layout *layout, const struct grid_row *row)
{
    FILE *out = page->out;
    int room = (page->width && *row->cells[0].text ? layout->label_width : page_width(page)) - row->indent;
    const struct label_text label = shortened(row->label.text, room);
    fprintf(out, "%s%*s%s", colour(page, row->is_heading ? BOLD : ""), row->indent, "", label.text);

    bool has_own_line = !page->width && label_width(row) > layout->label_width;
    int column_reached = has_own_line ? 0 : row->indent + width_of(label.text);
    if (*row->cells[0].text)
        fprintf(out, "%s%*s", has_own_line ? "\n" : "", larger(layout->label_width - column_reached, 0), "");
    for (size_t column = 0; column < MAX_COLUMNS && *row->cells[column].text; column++) {
        /* Blanks that keep a column aligned are left off the end of a line. */
        const char *text = row->cells[column].text;
        bool is_last = !*row->remark.text && (column + 1 == MAX_COLUMNS || !*row->cells[column + 1].text);
        int length = (int)strlen(text);
        int padding = layout->gap + layout->widths[column] - width_of(text);
        while (is_last && length && text[length - 1] == ' ')
            length--;
        fprintf(out, "%*s%.*s", padding, "", length, text);
    }
    fprintf(out, "%s%s%s\n", *row->remark.text ? "  " : "", row->remark.text,
            colour(page, row->is_heading ? PLAIN : ""));
    if (*row->below)
        fprintf(out, "%s\n", row->below);
}

bool grid_print(struct grid *grid, const struct page *page)
{
    const struct grid_row *rows = grid->rows.items;
    struct layout layout;
    if (!lay_out(&layout, rows, grid->rows.count, 2, page))
        lay_out(&layout, rows, grid->rows.count, 1, page);
    if (page->blocks)
        blocks_add_grid(page->blocks, grid);
    for (size_t i = 0; i < grid->rows.count && !page->blocks; i++)
        print_row(page, &layout, &rows[i]);
    array_deinit(&grid->rows);
    grid->rows = (struct array){0};
    return !grid->out_of_memory;
}

void print_title(struct page *page, const char *format, ...)
{
    char title[8 * LINE_WIDTH];
    va_list arguments;
    va_start(arguments, format);
    format_whole(title, sizeof(title), format, arguments);
    va_end(arguments);
    if (page->blocks)
        blocks_add_title(page->blocks, title);
    else
        fprintf(page->out, "%s%s%s%s\n", page->has_text ? "\n" : "", colour(page, BOLD), title, colour(page, PLAIN));
    page->has_text = true;
}

const char *colour(const struct page *page, const char *sequence)
{
    return page->has_colour ? sequence : "";
}
