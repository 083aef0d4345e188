#include "base/saturate.h"
#include "output/formats.h"
#include "output/objects.h"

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
        if (figures->histogram[bits] &&
            json_array_append_new(buckets,
                                  json_pack("{so so}", "from_ns", figure_value(true, bits ? 1ULL << (bits - 1) : 0),
                                            "count", figure_value(true, figures->histogram[bits])))) {
            json_decref(buckets);
            buckets = NULL;
        }
    }
    return joined(object, json_pack("{so}", "histogram", buckets));
}

static json_t *use_value(const struct offcpu_budget *times, enum offcpu_use use)
{
    return figure_value(times->is_known[use], times->ns[use]);
}

static json_t *thread_times_object(const struct offcpu_statement *summary, const struct offcpu_budget *times)
{
    bool has_softirqs = times->is_known[OFFCPU_USE_SOFTIRQ];
    bool has_origins =
        has_softirqs && (times->own_softirq_ns || times->landed_softirq_ns || !times->ns[OFFCPU_USE_SOFTIRQ]);
    /* clang-format off */
    json_t *uses = json_pack("{so so so so so so so so so so ss? so ss? sb}",
                             "wall_ns", figure_value(true, times->wall_ns),
                             "running_ns", use_value(times, OFFCPU_USE_RUNNING),
                             "softirq_ns", use_value(times, OFFCPU_USE_SOFTIRQ),
                             "hardirq_ns", use_value(times, OFFCPU_USE_HARDIRQ),
                             "lock_spin_ns", use_value(times, OFFCPU_USE_LOCK_SPIN),
                             "lock_sleep_ns", use_value(times, OFFCPU_USE_LOCK_SLEEP),
                             "other_off_cpu_ns", use_value(times, OFFCPU_USE_OTHER_OFF_CPU),
                             "unknown_ns", use_value(times, OFFCPU_USE_UNKNOWN),
                             "softirq_own_ns", figure_value(has_origins, times->own_softirq_ns),
                             "softirq_landed_ns", figure_value(has_origins, times->landed_softirq_ns),
                             "softirq_method", offcpu_method_name(times->softirq_method),
                             "softirq_error_ns", figure_value(has_softirqs, times->softirq_error_ns),
                             "softirq_bias", has_softirqs ? bias_name(summary_bias(summary, OFFCPU_SOFTIRQ, NULL)) : NULL,
                             "lower_bound", times->is_lower_bound);
    /* clang-format on */
    const struct wait_split *waits =
        array_at(&summary_of(summary)->waits, (size_t)(times - summary->budgets), sizeof(*waits));
    json_t *reasons = json_pack("{so so so}", "run_queue_ns", figure_value(waits->is_known, waits->run_queue_ns),
                                "io_wait_ns", figure_value(waits->is_known, waits->io_wait_ns), "sleep_ns",
                                figure_value(waits->is_known, waits->sleep_ns));
    return joined(joined(thread_object(&times->thread), uses), reasons);
}

/* A time range cuts through the machine's sums, which are a fifth of a second long. */
static json_t *machine_object(const struct summary *summary)
{
    if (!summary->coverage.has_machine)
        return json_null();
    struct document document = {json_pack("{s[]}", "cpus"), false};
    const struct machine_softirqs *items = summary->machine.items;
    uint64_t machine_ns = 0;
    for (size_t i = 0; i < summary->machine.count;) {
        uint32_t cpu = items[i].key.cpu;
        uint64_t cpu_ns = 0;
        json_t *vectors = json_array();
        for (; i < summary->machine.count && items[i].key.cpu == cpu; i++) {
            cpu_ns = saturating_sum(cpu_ns, items[i].ns);
            document.has_failed |=
                json_array_append_new(vectors, json_pack("{ss so so}", "name", vector_name(items[i].key.vector),
                                                         "count", figure_value(true, items[i].count), "total_ns",
                                                         figure_value(true, items[i].ns))) != 0;
        }
        machine_ns = saturating_sum(machine_ns, cpu_ns);
        add(&document, "cpus",
            json_pack("{so so so}", "cpu", figure_value(true, cpu), "softirq_ns", figure_value(true, cpu_ns), "rows",
                      vectors));
    }
    const struct offcpu_query *query = &summary->aggregate->query;
    json_t *total = json_pack("{so ss}", "softirq_ns", figure_value(true, machine_ns), "method",
                              offcpu_method_name(query->from || query->to ? OFFCPU_ESTIMATED : OFFCPU_MEASURED));
    return joined(total, whole_root(&document));
}

static json_t *slow_interval_object(const struct offcpu_statement *summary, const struct offcpu_slow_interval *interval)
{
    /* clang-format off */
    json_t *object = json_pack("{ss ss so so so sb sb}",
                               "kind", offcpu_kind_name(interval->kind),
                               "name", interval->name,
                               "start_ns", figure_value(true, interval->start),
                               "ns", figure_value(true, interval->ns),
                               "cpu", figure_value(interval->cpu != OFFCPU_UNKNOWN_CPU, interval->cpu),
                               "unfinished", interval->is_unfinished,
                               "partial", summary_may_lack_slower(summary, interval));
    /* clang-format on */
    return joined(object, thread_object(&interval->thread));
}

static json_t *owner_object(const struct offcpu_line *owner)
{
    json_t *object =
        joined(json_pack("{ss ss?}", "name", owner->name, "stack", owner->text), thread_object(&owner->thread));
    return joined(object, durations_object(&owner->figures));
}

static void add_groups(struct document *document, const struct page *page, const struct offcpu_statement *summary)
{
    enum offcpu_grouping grouping = summary->grouping;
    for (size_t i = 0; i < summary->group_count; i++) {
        const struct offcpu_group *group = &summary->groups[i];
        for (const struct offcpu_line *line = group->lines; line < group->lines + group->line_count; line++)
            add(document, "rows", with_histogram(page, line_object(summary, line), &line->figures));
        if (grouping != OFFCPU_BY_NAME && grouping != OFFCPU_BY_HANDLER)
            add(document, "totals", with_histogram(page, line_object(summary, &group->total), &group->total.figures));
    }
}

/* What holds for the whole recording. */
static json_t *recording_object(const struct offcpu_statement *summary)
{
    struct document document = {
        json_pack("{so so s{} s[] s[]}", "start_ns", figure_value(true, summary->start), "end_ns",
                  figure_value(true, summary->end), "quality", "warnings", "notes"),
        false,
    };
    for (enum offcpu_reason reason = 0; reason < OFFCPU_REASON_COUNT; reason++)
        document.has_failed |=
            json_object_set_new(json_object_get(document.root, "quality"), offcpu_reason_name(reason),
                                figure_value(true, summary->quality[reason])) != 0;
    for (size_t i = 0; i < summary->message_count; i++) {
        const struct offcpu_message *message = &summary->messages[i];
        add(&document, message->severity == OFFCPU_WARNING ? "warnings" : "notes", json_string(message->text));
    }
    return joined(json_pack("{ss so}", "source", summary_of(summary)->coverage.source, "machine",
                            machine_object(summary_of(summary))),
                  whole_root(&document));
}

static bool print_document(const struct page *page, struct document *document)
{
    bool is_whole = document->root && !document->has_failed;
    if (is_whole) {
        json_dumpf(document->root, page->out, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
        fputc('\n', page->out);
    }
    json_decref(document->root);
    return is_whole;
}

bool print_json(struct page *page, const struct offcpu_statement *summary)
{
    json_t *lists = json_pack("{si s[] s[] s[] s[] s[] s[]}", "schema", SCHEMA, "rows", "totals", "threads",
                              "latencies", "slowest", "owners");
    struct document document = {joined(lists, recording_object(summary)), false};
    add_groups(&document, page, summary);
    for (size_t i = 0; i < threads_shown(page, summary->budget_count); i++)
        add(&document, "threads", thread_times_object(summary, &summary->budgets[i]));
    for (size_t i = 0; i < summary->latency_count; i++) {
        const struct offcpu_line *line = &summary->latencies[i];
        json_t *object = joined(json_pack("{ss}", "name", line->name), durations_object(&line->figures));
        add(&document, "latencies", with_histogram(page, object, &line->figures));
    }
    for (size_t i = 0; i < summary->slowest_count; i++)
        add(&document, "slowest", slow_interval_object(summary, &summary->slowest[i]));
    for (size_t i = 0; i < threads_shown(page, summary->owner_count); i++)
        add(&document, "owners", owner_object(&summary->owners[i]));
    return print_document(page, &document);
}

bool print_comparison_json(struct page *page, const struct comparison *comparison)
{
    struct document document = {
        json_pack("{si s[] s[] so so}", "schema", SCHEMA, "rows", "warnings", "before",
                  recording_object(comparison->before), "after", recording_object(comparison->after)),
        false,
    };
    if (comparison_caution(comparison))
        add(&document, "warnings", json_string(comparison_caution(comparison)));
    for (size_t i = 0; i < comparison->count; i++)
        add(&document, "rows", difference_object(comparison->after->grouping, &comparison->differences[i]));
    return print_document(page, &document);
}
