/* One page that needs nothing else. It holds the report's JSON, which the script of src/page draws. */
#include "output/cells.h"
#include "output/documents.h"
#include "output/flame.h"
#include "output/objects.h"
#include "page.h"

#define DETAIL_ROWS 20

/* In JSON, only a string can hold this character, and with it could end the element. */
static int write_escaped(const char *bytes, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '<')
            fputs("\\u003c", out);
        else
            fputc(bytes[i], out);
    }
    return 0;
}

static bool print_page(const struct page *page, json_t *data)
{
    if (!data)
        return false;
    fputs(page_start, page->out);
    json_dump_callback(data, write_escaped, page->out, JSON_COMPACT | JSON_REAL_PRECISION(12));
    fputs(page_end, page->out);
    json_decref(data);
    return true;
}

static json_t *side_object(struct page page, const struct summary *summary)
{
    uint64_t offset = summary->coverage.wall_clock_offset;
    page.shows_histograms = true;
    page.detail_rows = DETAIL_ROWS;
    return json_pack("{so so so ss?}", "report", report_object(&page, summary), "flame", flame_object(summary),
                     "thread_count", figure_value(true, summary->threads.count), "began",
                     offset ? wall_time_cell(summary->statement.start + offset).text : NULL);
}

bool print_html(struct page *page, const struct summary *summary)
{
    return print_page(page, json_pack("{s[o] sn}", "sides", side_object(*page, summary), "comparison"));
}

bool print_comparison_html(struct page *page, const struct comparison *comparison)
{
    struct page few = *page;
    few.max_threads = DETAIL_ROWS;
    return print_page(page, json_pack("{s[oo] so}", "sides", side_object(*page, comparison->before),
                                      side_object(*page, comparison->after), "comparison",
                                      comparison_object(&few, comparison)));
}
