#include "output/reportlists.h"

#include "output/blame.h"
#include "output/incidents.h"
#include "output/lockobjects.h"
#include "output/requests.h"
#include "output/wallobjects.h"

static json_t *with_histogram(const struct page *page, json_t *object, const struct offcpu_figures *figures)
{
    if (!page->shows_histograms)
        return object;
    json_t *buckets = figures->has_durations ? json_array() : json_null();
    for (size_t bits = 0; bits < OFFCPU_HISTOGRAM_SIZE; bits++) {
        if (figures->histogram[bits])
            buckets =
                appended(buckets, json_pack("{so so}", "from_ns", figure_value(true, bits ? 1ULL << (bits - 1) : 0),
                                            "count", figure_value(true, figures->histogram[bits])));
    }
    return joined(object, json_pack("{so}", "histogram", buckets));
}

static json_t *owner_object(const struct offcpu_line *owner)
{
    json_t *object = joined(json_pack("{ss ss?}", "name", owner->name, "stack", owner->text),
                            thread_object(owner->has_key ? &owner->thread : NULL));
    return joined(object, durations_object(&owner->figures));
}

static json_t *handler_object(const struct offcpu_line *line)
{
    const struct offcpu_figures *figures = &line->figures;
    return json_pack("{ss ss? so so ss so}", "name", line->name, "handler", line->text, "samples",
                     figure_value(true, figures->samples), "total_ns", figure_value(true, figures->total_ns), "method",
                     offcpu_method_name(figures->method), "error_ns", figure_value(true, figures->error_ns));
}

static void send_findings(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    (void)page;
    for (size_t i = 0; i < summary->finding_count; i++)
        send_item(sink, finding_object(summary, &summary->findings[i]));
}

static void send_incidents(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    const struct array *items = &summary->incidents.items;
    for (size_t i = 0; i < details_shown(page, items->count, page->max_threads); i++)
        send_item(sink, incident_object(summary, array_at(items, i, sizeof(struct listed_incident))));
}

static void send_request_lines(struct item_sink *sink, const struct page *page, const struct summary *summary,
                               const struct array *lines)
{
    for (size_t i = 0; i < details_shown(page, lines->count, page->max_threads); i++)
        send_item(sink, request_line_object(summary, array_at(lines, i, sizeof(struct request_line))));
}

static void send_requests(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    send_request_lines(sink, page, summary, &summary->requests);
}

static void send_upstreams(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    send_request_lines(sink, page, summary, &summary->upstreams);
}

static void send_rows(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    ARRAY_FOR_EACH (const struct offcpu_group, group, &summary->groups) {
        for (const struct offcpu_line *line = group->lines; line < group->lines + group->line_count; line++)
            send_item(sink, with_histogram(page, line_object(summary, line), &line->figures));
    }
}

static void send_totals(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    if (summary->statement.grouping == OFFCPU_BY_NAME || summary->statement.grouping == OFFCPU_BY_HANDLER)
        return;
    ARRAY_FOR_EACH (const struct offcpu_group, group, &summary->groups)
        send_item(sink, with_histogram(page, line_object(summary, &group->total), &group->total.figures));
}

static void send_threads(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    for (size_t i = 0; i < threads_shown(page, summary->threads.count); i++) {
        const struct wall_split split = summary_split(summary, i);
        send_item(sink, thread_times_object(summary, &split));
    }
}

static void send_pools(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    for (size_t i = 0; i < threads_shown(page, summary->pools.in_order.count); i++)
        send_item(sink, pool_object(summary, pools_at(&summary->pools, i)));
}

static void send_waits(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    size_t counts[PART_COUNT] = {0};
    ARRAY_FOR_EACH (const struct listed_wait, wait, &summary->waits) {
        if (counts[wait->activity]++ < details_shown(page, SIZE_MAX, page->max_threads))
            send_item(sink, wait_object(wait));
    }
}

static void send_blame(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    size_t count = 0;
    ARRAY_FOR_EACH (const struct blame_line, line, &summary->blame.lines) {
        if (line->by.who.reason != BLAME_MEMORY && count++ < details_shown(page, SIZE_MAX, page->max_threads))
            send_item(sink, blame_object(line));
    }
}

static void send_handlers(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    (void)page;
    ARRAY_FOR_EACH (const struct offcpu_line, line, &summary->handlers)
        send_item(sink, handler_object(line));
}

static void send_latencies(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    ARRAY_FOR_EACH (const struct offcpu_line, line, &summary->latencies) {
        json_t *object = joined(json_pack("{ss}", "name", line->name), durations_object(&line->figures));
        send_item(sink, with_histogram(page, object, &line->figures));
    }
}

static void send_slowest(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    (void)page;
    ARRAY_FOR_EACH (const struct listed_stall, stall, &summary->stalls)
        send_item(sink, stall_object(stall));
}

static void send_owners(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    for (size_t i = 0; i < details_shown(page, summary->owners.count, page->max_threads); i++)
        send_item(sink, owner_object(array_at(&summary->owners, i, sizeof(struct offcpu_line))));
}

static void send_locks(struct item_sink *sink, const struct page *page, const struct summary *summary)
{
    const struct array *sites = &summary->locks.sites;
    for (size_t i = 0; i < details_shown(page, sites->count, page->max_threads); i++)
        send_item(sink, lock_site_object(array_at(sites, i, sizeof(struct lock_site))));
}

const struct report_list report_lists[] = {
    {"findings", send_findings}, {"incidents", send_incidents},
    {"requests", send_requests}, {"upstreams", send_upstreams},
    {"rows", send_rows},         {"totals", send_totals},
    {"threads", send_threads},   {"pools", send_pools},
    {"waits", send_waits},       {"blame", send_blame},
    {"handlers", send_handlers}, {"latencies", send_latencies},
    {"slowest", send_slowest},   {"owners", send_owners},
    {"locks", send_locks},       {NULL, NULL},
};
