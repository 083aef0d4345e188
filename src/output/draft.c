#include "output/draft.h"

#include "output/grid.h"

#include <stdlib.h>

#define CUT_MARK " ... (see --full)"

bool page_draft_open(struct page_draft *draft, const struct page *page)
{
    *draft = (struct page_draft){.page = *page};
    draft->page.out = open_memstream(&draft->text, &draft->size);
    return draft->page.out;
}

bool page_draft_close(struct page_draft *draft)
{
    bool has_failed = ferror(draft->page.out);
    return fclose(draft->page.out) == 0 && !has_failed && draft->text;
}

size_t page_draft_lines(const struct page_draft *draft)
{
    size_t count = 0;
    for (size_t i = 0; i < draft->size; i++)
        count += draft->text[i] == '\n';
    return count;
}

/* At a blank, unless that would lose most of the line. */
static void print_cut(FILE *out, const char *line, size_t length)
{
    int fitting = bytes_in_width(line, length, LINE_WIDTH - (int)strlen(CUT_MARK));
    const char *blank = (size_t)fitting < length ? memrchr(line, ' ', (size_t)fitting + 1) : NULL;
    fprintf(out, "%.*s" CUT_MARK "\n", blank && blank - line > fitting / 2 ? (int)(blank - line) : fitting, line);
}

bool print_wrapped_within(struct page *page, const char *label, const char *text, size_t max_lines)
{
    struct page_draft draft;
    if (!page_draft_open(&draft, page))
        return false;
    print_wrapped(draft.page.out, (size_t)fprintf(draft.page.out, "%s", label), text);
    bool is_whole = page_draft_close(&draft);
    for (const char *line = draft.text; is_whole && *line && max_lines; max_lines--) {
        size_t length = strcspn(line, "\n");
        if (width_of_bytes(line, length) > LINE_WIDTH || (max_lines == 1 && line[length + 1]))
            print_cut(page->out, line, length);
        else
            fprintf(page->out, "%.*s\n", (int)length, line);
        line += length + 1;
    }
    free(draft.text);
    return is_whole;
}
