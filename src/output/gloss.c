#include "output/gloss.h"

#include <stdlib.h>
#include <string.h>

#define GLOSS "  Softirq: kernel work, such as receiving packets, that takes the CPU from whatever thread runs.\n"

static bool has_word(const char *text)
{
    for (const char *at = text; (at = strcasestr(at, "softirq")); at++) {
        /* Not our own name */
        if (at == text || at[-1] != '-')
            return true;
    }
    return false;
}

bool print_glossed(struct page *page, struct page_draft *draft)
{
    bool is_whole = page_draft_close(draft);
    if (is_whole) {
        bool is_due = page->lacks_gloss && has_word(draft->text);
        fprintf(page->out, "%s%s", draft->text, is_due ? GLOSS : "");
        page->has_text = draft->page.has_text;
        page->lacks_gloss &= !is_due;
    }
    free(draft->text);
    return is_whole;
}

bool print_sections(struct page *page, const struct summary *summary, section_printer *const *sections)
{
    bool printed = true;
    for (; *sections && printed; sections++) {
        if (!page->lacks_gloss) {
            printed = (*sections)(page, summary);
            continue;
        }
        struct page_draft draft;
        if (!page_draft_open(&draft, page))
            return false;
        printed = (*sections)(&draft.page, summary);
        printed &= print_glossed(page, &draft);
    }
    return printed;
}
