#include "output/objects.h"

#include "output/cells.h"

#include <inttypes.h>
#include <math.h>

json_t *figure_value(bool is_known, uint64_t value)
{
    return is_known && value <= INT64_MAX ? json_integer((json_int_t)value) : json_null();
}

json_t *joined(json_t *first, json_t *second)
{
    if (json_object_update_new(first, second) == 0)
        return first;
    json_decref(first);
    return NULL;
}

json_t *appended(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *thread_object(const struct offcpu_thread *thread)
{
    bool is_known = thread && thread->tid >= 0;
    return json_pack("{so so ss?}", "pid", figure_value(is_known, is_known ? (uint64_t)thread->pid : 0), "tid",
                     figure_value(is_known, is_known ? (uint64_t)thread->tid : 0), "comm",
                     is_known ? thread->name : NULL);
}

static json_t *key_object(enum offcpu_grouping grouping, const struct offcpu_line *line)
{
    switch (grouping) {
    case OFFCPU_BY_THREAD:
        return thread_object(line->has_key ? &line->thread : NULL);
    case OFFCPU_BY_CPU:
        return json_pack("{so}", "cpu", figure_value(line->has_key, line->number));
    case OFFCPU_BY_ADDRESS:
        /* A string, since most readers of JSON round numbers this large. */
        return json_pack("{ss? ss?}", "address", line->has_key ? cell_of("0x%016" PRIx64, line->number).text : NULL,
                         "symbol", line->text);
    case OFFCPU_BY_CALLER:
        return json_pack("{ss?}", "caller", line->text);
    case OFFCPU_BY_HANDLER:
        return json_pack("{ss?}", "handler", line->text);
    case OFFCPU_BY_CGROUP:
        return json_pack("{ss?}", "cgroup", line->text);
    default:
        return json_object();
    }
}

static json_t *identity_object(enum offcpu_grouping grouping, const struct offcpu_line *line)
{
    return joined(json_pack("{ss ss?}", "kind", offcpu_kind_name(line->kind), "name", line->name),
                  key_object(grouping, line));
}

json_t *durations_object(const struct offcpu_figures *figures)
{
    bool has_durations = figures->has_durations;
    /* clang-format off */
    return json_pack("{so so so so so so so so}",
                     "count", figure_value(figures->has_count, figures->count),
                     "total_ns", figure_value(figures->method != OFFCPU_DECLINED, figures->total_ns),
                     "avg_ns", figure_value(has_average(figures), has_average(figures) ? average_ns(figures) : 0),
                     "min_ns", figure_value(has_durations, figures->min_ns),
                     "p50_ns", figure_value(has_durations, figures->p50_ns),
                     "p99_ns", figure_value(has_durations, figures->p99_ns),
                     "max_ns", figure_value(has_durations, figures->max_ns),
                     "max_at_ns", figure_value(has_durations, figures->max_at));
    /* clang-format on */
}

json_t *line_object(const struct summary *summary, const struct offcpu_line *line)
{
    const struct offcpu_figures *figures = &line->figures;
    bool has_time = figures->method != OFFCPU_DECLINED;
    bool has_waits = has_time && line->kind == OFFCPU_LOCK;
    bool has_handlers = figures->has_failures && line->kind == OFFCPU_HARDIRQ;
    /* clang-format off */
    json_t *details = json_pack("{ss? so sb so so so so so so so so ss?}",
                                "method", offcpu_method_name(figures->method),
                                "error_ns", figure_value(has_time, figures->error_ns),
                                "lower_bound", figures->is_lower_bound,
                                "off_cpu_ns", figure_value(figures->has_off_cpu, figures->off_cpu_ns),
                                "samples", figure_value(figures->has_samples, figures->samples),
                                "unhandled", figure_value(has_handlers, figures->failed),
                                "unhandled_ns", figure_value(has_handlers, figures->failed_ns),
                                "spin_ns", figure_value(has_waits, figures->spin_ns),
                                "sleep_ns", figure_value(has_waits, figures->total_ns - figures->spin_ns),
                                "given_up", figure_value(has_waits, figures->failed),
                                "unfinished", figure_value(has_waits, figures->unfinished),
                                "bias", has_time ? bias_name(summary_bias(summary, line->kind, line->name)) : NULL);
    /* clang-format on */
    if (summary->statement.grouping == OFFCPU_BY_CALLER && summary->coverage.locks.is_counted) {
        const struct program_caller *program = lock_site_list_programs(&summary->locks, line);
        details = joined(details, json_pack("{ss?}", "program_caller", program ? program->function : NULL));
    }
    return joined(joined(identity_object(summary->statement.grouping, line), durations_object(figures)), details);
}

static json_t *real_value(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *change_object(const char *name, const struct offcpu_change *change)
{
    bool is_known = change->trend != OFFCPU_TREND_UNKNOWN;
    /* clang-format off */
    return json_pack("{s+o s+o s+o s+o}",
                     name, "_before", real_value(change->before),
                     name, "_after", real_value(change->after),
                     name, "_error", real_value(change->error),
                     name, "_within_error", is_known ? json_boolean(change->trend == OFFCPU_TREND_WITHIN_ERROR)
                                                     : json_null());
    /* clang-format on */
}

json_t *difference_object(enum offcpu_grouping grouping, const struct offcpu_difference *difference)
{
    json_t *object = identity_object(grouping, difference->line);
    object = joined(object, change_object("ns_per_second", &difference->ns_per_second));
    object = joined(object, change_object("avg_ns", &difference->ns_per_interval));
    return joined(object, change_object("count_per_second", &difference->intervals_per_second));
}
