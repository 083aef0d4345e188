/* One page that needs nothing else. It holds JSON, which the scripts of src/page draw: data.d.ts there has the form. */
#include "base/saturate.h"
#include "output/blocks.h"
#include "output/documents.h"
#include "output/evidence.h"
#include "output/flame.h"
#include "output/gloss.h"
#include "output/objects.h"
#include "output/provenance.h"
#include "output/requests.h"
#include "output/sections.h"
#include "page.h"

#define DETAIL_ROWS 20
#define MAX_INCIDENTS 100

/* In JSON, only a string can hold this character, and with it could end the element. */
static int write_escaped(const char *bytes, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '<')
            fputs("\\u003c", out);
        else
            fputc_unlocked(bytes[i], out);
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

static json_t *parts_value(void)
{
    json_t *list = json_array();
    for (enum activity part = 0; part < PART_COUNT; part++) {
        const struct activity_info *info = &activity_table[part];
        list = appended(list, json_pack("{ss ss ss ss? sb}", "key", info->key, "kind", info->report.page_kind, "title",
                                        part_title(part, true), "meaning", part_meaning(part, true), "is_idle",
                                        info->is_idle));
    }
    return list;
}

static json_t *cause_kinds_value(void)
{
    json_t *list = json_array();
    for (unsigned cause = 0; cause < CAUSE_COUNT; cause++)
        list = appended(list, json_string(cause_kind(cause)));
    return list;
}

static json_t *blocks_value(const struct page *page, const struct summary *summary, section_printer *const *sections)
{
    struct blocks blocks;
    return blocks_open(&blocks, page) ? blocks_close(&blocks, print_sections(&blocks.draft.page, summary, sections))
                                      : NULL;
}

static json_t *tables_object(const struct page *page, const struct summary *summary)
{
    /* clang-format off */
    return json_pack("{so so so so so so}",
        "requests", blocks_value(page, summary, (section_printer *const[]){print_requests, NULL}),
        "blame", blocks_value(page, summary, (section_printer *const[]){print_blame, print_waits, NULL}),
        "intervals", blocks_value(page, summary, (section_printer *const[]){print_kinds, print_handlers, print_latencies, NULL}),
        "locks", blocks_value(page, summary, (section_printer *const[]){print_lock_totals, print_lock_sites, print_owners, NULL}),
        "machine", blocks_value(page, summary, (section_printer *const[]){print_machine, NULL}),
        "quality", blocks_value(page, summary, (section_printer *const[]){print_quality, NULL}));
    /* clang-format on */
}

/* For each of the report's threads */
static json_t *thread_lanes_value(const struct page *page, const struct summary *summary, const struct lanes *lanes)
{
    json_t *list = json_array();
    for (size_t i = 0; i < threads_shown(page, summary->threads.count); i++)
        list = appended(list, figure_value(true, lanes_find(lanes, summary_split(summary, i).thread)));
    return list;
}

static json_t *side_with_lanes(const struct page *page, const struct summary *summary, const struct lanes *lanes)
{
    size_t incident_count = at_most(summary->incidents.items.count, MAX_INCIDENTS);
    const struct coverage *coverage = &summary->coverage;
    struct slices slices;
    json_t *series = series_object(summary, lanes, &slices);
    json_t *report = report_object(page, summary);
    /* The page has these in another form. */
    static const char *const unused[] = {"incidents", "pools", "waits",  "blame", "handlers",
                                         "owners",    "locks", "totals", NULL};
    for (const char *const *key = unused; *key; key++)
        json_object_del(report, *key);
    /* clang-format off */
    return json_pack("{so ss? ss so so so so ss so so so so so so so}",
                     "report", report,
                     "file", summary->provenance->file,
                     "subject", recorded_subject(summary),
                     "origin_ns", figure_value(true, coverage->start),
                     "recorded_ns", figure_value(true, saturating_difference(coverage->end, coverage->start)),
                     "lanes", lanes_value(lanes, summary),
                     "thread_lanes", thread_lanes_value(page, summary, lanes),
                     "lanes_method", thread_lines_method(summary, &lanes->lines).text,
                     "series", series,
                     "flame", series ? flame_object(summary, lanes, incident_count, slices) : NULL,
                     "incidents", page_incidents_value(summary, lanes, incident_count),
                     "incident_count", figure_value(true, summary->incidents.items.count),
                     "evidence", evidence_value(summary, lanes),
                     "slowest", stall_extras_value(summary),
                     "tables", tables_object(page, summary));
    /* clang-format on */
}

static struct page for_html(struct page page)
{
    page.is_full = page.shows_histograms = page.shows_idle_threads = true;
    page.detail_rows = page.max_threads ? DETAIL_ROWS : 0;
    return page;
}

static json_t *side_object(const struct page *page, const struct summary *summary)
{
    struct lanes lanes;
    json_t *object = lanes_init(&lanes, page, summary) ? side_with_lanes(page, summary, &lanes) : NULL;
    lanes_deinit(&lanes);
    return object;
}

static bool print_sides(const struct page *page, json_t *sides, json_t *comparison)
{
    return print_page(page, json_pack("{so so so so}", "parts", parts_value(), "cause_kinds", cause_kinds_value(),
                                      "sides", sides, "comparison", comparison));
}

bool print_html(struct page *page, const struct summary *summary)
{
    const struct page full = for_html(*page);
    return print_sides(page, json_pack("[o]", side_object(&full, summary)), json_null());
}

static json_t *changes_value(const struct page *page, const struct comparison *comparison)
{
    struct blocks blocks;
    if (!blocks_open(&blocks, page))
        return NULL;
    print_comparison_head(&blocks.draft.page, comparison);
    return blocks_close(&blocks, print_changes(&blocks.draft.page, comparison));
}

bool print_comparison_html(struct page *page, const struct comparison *comparison)
{
    const struct page full = for_html(*page);
    struct page few = full;
    few.max_threads = page->max_threads ? DETAIL_ROWS : 0;
    return print_sides(
        page, json_pack("[oo]", side_object(&full, comparison->before), side_object(&full, comparison->after)),
        joined(comparison_object(&few, comparison), json_pack("{so}", "tables", changes_value(&few, comparison))));
}
