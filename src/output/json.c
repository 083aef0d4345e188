#include "output/documents.h"
#include "output/lockobjects.h"
#include "output/poolpairs.h"
#include "output/sentences.h"
#include "output/wallobjects.h"

#define SCHEMA 1

struct document {
    json_t *root;
    bool has_failed;
};

static void add(struct document *document, const char *list, json_t *item)
{
    document->has_failed |= json_array_append_new(json_object_get(document->root, list), item) != 0;
}

static json_t *whole_root(struct document *document)
{
    if (!document->has_failed)
        return document->root;
    json_decref(document->root);
    return NULL;
}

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

static void add_groups(struct document *document, const struct page *page, const struct summary *summary)
{
    enum offcpu_grouping grouping = summary->statement.grouping;
    for (size_t i = 0; i < summary->statement.group_count; i++) {
        const struct offcpu_group *group = &summary->statement.groups[i];
        for (const struct offcpu_line *line = group->lines; line < group->lines + group->line_count; line++)
            add(document, "rows", with_histogram(page, line_object(summary, line), &line->figures));
        if (grouping != OFFCPU_BY_NAME && grouping != OFFCPU_BY_HANDLER)
            add(document, "totals", with_histogram(page, line_object(summary, &group->total), &group->total.figures));
    }
}

json_t *recording_object(const struct summary *summary)
{
    struct document document = {
        json_pack("{so so s{} s[] s[]}", "start_ns", figure_value(true, summary->statement.start), "end_ns",
                  figure_value(true, summary->statement.end), "quality", "warnings", "notes"),
        false,
    };
    for (enum offcpu_reason reason = 0; reason < OFFCPU_REASON_COUNT; reason++)
        document.has_failed |=
            json_object_set_new(json_object_get(document.root, "quality"), offcpu_reason_name(reason),
                                figure_value(true, summary->statement.quality[reason])) != 0;
    for (size_t i = 0; i < summary->statement.message_count; i++) {
        const struct offcpu_message *message = &summary->statement.messages[i];
        add(&document, message->severity == OFFCPU_WARNING ? "warnings" : "notes", json_string(message->text));
    }
    json_t *object = json_pack("{ss so}", "source", summary->coverage.source, "machine", machine_object(summary));
    return joined(joined(object, whole_root(&document)), lock_coverage_object(&summary->coverage.locks));
}

static bool print_document(const struct page *page, json_t *root)
{
    if (!root)
        return false;
    json_dumpf(root, page->out, (page->width ? JSON_COMPACT : JSON_INDENT(2)) | JSON_REAL_PRECISION(12));
    fputc('\n', page->out);
    json_decref(root);
    return true;
}

static void add_wall_time(struct document *document, const struct page *page, const struct summary *summary)
{
    for (size_t i = 0; i < summary->finding_count; i++)
        add(document, "findings", finding_object(summary, &summary->findings[i]));
    for (size_t i = 0; i < threads_shown(page, summary->threads.count); i++) {
        const struct wall_split split = summary_split(summary, i);
        add(document, "threads", thread_times_object(summary, &split));
    }
    for (size_t i = 0; i < threads_shown(page, summary->pools.in_order.count); i++)
        add(document, "pools", pool_object(summary, pools_at(&summary->pools, i)));
    size_t counts[PART_COUNT] = {0};
    ARRAY_FOR_EACH (const struct listed_wait, wait, &summary->waits) {
        if (counts[wait->activity]++ < details_shown(page, SIZE_MAX, page->max_threads))
            add(document, "waits", wait_object(wait));
    }
    ARRAY_FOR_EACH (const struct offcpu_line, line, &summary->handlers)
        add(document, "handlers", handler_object(line));
    ARRAY_FOR_EACH (const struct offcpu_stall, stall, &summary->stalls)
        add(document, "slowest", stall_object(stall));
}

json_t *report_object(const struct page *page, const struct summary *summary)
{
    json_t *lists =
        json_pack("{si s[] s[] s[] s[] s[] s[] s[] s[] s[] s[] s[]}", "schema", SCHEMA, "findings", "rows", "totals",
                  "threads", "pools", "waits", "handlers", "latencies", "slowest", "owners", "locks");
    struct document document = {joined(lists, recording_object(summary)), false};
    add_groups(&document, page, summary);
    add_wall_time(&document, page, summary);
    for (size_t i = 0; i < summary->statement.latency_count; i++) {
        const struct offcpu_line *line = &summary->statement.latencies[i];
        json_t *object = joined(json_pack("{ss}", "name", line->name), durations_object(&line->figures));
        add(&document, "latencies", with_histogram(page, object, &line->figures));
    }

    for (size_t i = 0; i < details_shown(page, summary->statement.owner_count, page->max_threads); i++)
        add(&document, "owners", owner_object(&summary->statement.owners[i]));
    const struct array *sites = &summary->locks.sites;
    for (size_t i = 0; i < details_shown(page, sites->count, page->max_threads); i++)
        add(&document, "locks", lock_site_object(array_at(sites, i, sizeof(struct lock_site))));
    return whole_root(&document);
}

bool print_json(struct page *page, const struct summary *summary)
{
    return print_document(page, report_object(page, summary));
}

bool print_live_json(struct page *page, const struct summary *summary, const struct thread_groups *groups)
{
    struct document document = {0};
    document.root = joined(report_object(page, summary),
                           json_pack("{so s[]}", "thread_count", figure_value(true, summary->threads.count), "groups"));
    for (size_t i = 0; groups->grouping != GROUP_THREADS && i < threads_shown(page, groups->items.count); i++)
        add(&document, "groups",
            thread_group_object(summary, groups->grouping, array_at(&groups->items, i, sizeof(struct thread_group))));
    return print_document(page, whole_root(&document));
}

static json_t *runs_value(const struct runs *runs)
{
    json_t *list = json_array();
    for (size_t i = 0; i < runs->count; i++)
        list = appended(list, recording_object(runs->items[i]));
    return list;
}

json_t *comparison_object(const struct page *page, const struct comparison *comparison)
{
    struct document document = {
        json_pack("{si so s[] s[] s[] so so so so}", "schema", SCHEMA, "machine", machine_change_object(comparison),
                  "rows", "pools", "warnings", "before", recording_object(comparison->before), "after",
                  recording_object(comparison->after), "runs_before", runs_value(&comparison->sides[0]), "runs_after",
                  runs_value(&comparison->sides[1])),
        false,
    };
    if (comparison_caution(comparison))
        add(&document, "warnings", json_string(comparison_caution(comparison)));
    for (size_t i = 0; i < comparison->count; i++) {
        const struct offcpu_difference *difference = &comparison->differences[i];
        add(&document, "rows",
            joined(difference_object(comparison->after->statement.grouping, difference),
                   json_pack("{ss?}", "verdict", verdict_of_row(comparison, difference))));
    }
    struct array pairs = {0};
    document.has_failed |= !pair_pools(comparison, &pairs);
    pairs.count = threads_shown(page, pairs.count);
    ARRAY_FOR_EACH (const struct pool_pair, pair, &pairs)
        add(&document, "pools",
            json_pack("{so so}", "before", pool_object(comparison->before, pair->before), "after",
                      pool_object(comparison->after, pair->after)));
    array_deinit(&pairs);
    return whole_root(&document);
}

bool print_comparison_json(struct page *page, const struct comparison *comparison)
{
    return print_document(page, comparison_object(page, comparison));
}
