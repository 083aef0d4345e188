#include "output/documents.h"
#include "output/lockobjects.h"
#include "output/poolpairs.h"
#include "output/provenance.h"
#include "output/reportlists.h"
#include "output/requests.h"
#include "output/sentences.h"
#include "output/wallobjects.h"

#define SCHEMA 1
#define PRECISION JSON_REAL_PRECISION(12)
#define INDENTED (JSON_INDENT(2) | PRECISION)
#define ITEM_INDENT "    "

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
    json_t *object = json_pack("{ss sb so}", "source", summary->coverage.source, "counts_requests",
                               summary->has_requests, "machine", machine_object(summary));
    object = joined(object, provenance_object(summary));
    return joined(joined(object, whole_root(&document)), lock_coverage_object(&summary->coverage.locks));
}

static bool print_document(const struct page *page, json_t *root)
{
    if (!root)
        return false;
    json_dumpf(root, page->out, page->width ? JSON_COMPACT | PRECISION : INDENTED);
    fputc('\n', page->out);
    json_decref(root);
    return true;
}

static bool append_item(void *array, json_t *item)
{
    return json_array_append_new(array, item) == 0;
}

json_t *report_object(const struct page *page, const struct summary *summary)
{
    struct document document = {json_pack("{si}", "schema", SCHEMA), false};
    for (const struct report_list *list = report_lists; list->key; list++) {
        struct item_sink sink = {json_array(), append_item, false};
        list->send(&sink, page, summary);
        document.has_failed |= json_object_set_new(document.root, list->key, sink.context) != 0 || sink.has_failed;
    }
    return joined(whole_root(&document), recording_object(summary));
}

struct printed_list {
    FILE *out;
    size_t count;
};

/* jansson escapes a newline inside a string, so each one here starts a line. */
static int write_indented(const char *bytes, size_t size, void *out)
{
    for (const char *end = bytes + size; bytes < end; bytes++) {
        fputc_unlocked(*bytes, out);
        if (*bytes == '\n')
            fputs_unlocked(ITEM_INDENT, out);
    }
    return 0;
}

static bool print_item(void *context, json_t *item)
{
    struct printed_list *list = context;
    fputs(list->count++ ? ",\n" ITEM_INDENT : "\n" ITEM_INDENT, list->out);
    bool is_printed = item && json_dump_callback(item, write_indented, list->out, INDENTED) == 0;
    json_decref(item);
    return is_printed;
}

/* Prints report_object(), but one item at a time: as a tree, a list of stacks takes five times the size of its text. */
bool print_json(struct page *page, const struct summary *summary)
{
    json_t *recording = recording_object(summary);
    if (!recording)
        return false;
    bool has_failed = false;
    fprintf(page->out, "{\n  \"schema\": %d,", SCHEMA);
    for (const struct report_list *list = report_lists; list->key && !has_failed; list++) {
        struct printed_list printed = {page->out, 0};
        struct item_sink sink = {&printed, print_item, false};
        fprintf(page->out, "\n  \"%s\": [", list->key);
        list->send(&sink, page, summary);
        fputs(printed.count ? "\n  ]," : "],", page->out);
        has_failed = sink.has_failed;
    }
    has_failed = has_failed || json_dumpf(recording, page->out, INDENTED | JSON_EMBED) != 0;
    if (!has_failed)
        fputs("}\n", page->out);
    json_decref(recording);
    return !has_failed;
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
    for (size_t i = 0; i < runs->count; i++) {
        const struct summary *run = runs->items[i];
        list = appended(list, joined(recording_object(run),
                                     json_pack("{so}", "requests", request_lines_value(run, &run->requests))));
    }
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
