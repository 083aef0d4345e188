#include "report/formats.h"

#include <jansson.h>

#define SCHEMA 1

static json_t *figure(bool is_known, uint64_t value)
{
    return is_known && value <= INT64_MAX ? json_integer((json_int_t)value) : json_null();
}

static json_t *row_object(const struct offcpu_row *row)
{
    bool is_measured = row->method == OFFCPU_MEASURED;
    bool has_intervals = is_measured && row->count;
    /* clang-format off */
    return json_pack("{ss ss so so so so ss? so sb so so}",
                     "kind", offcpu_kind_name(row->kind),
                     "name", row->name,
                     "count", figure(is_measured, row->count),
                     "total_ns", figure(is_measured, row->total_ns),
                     "avg_ns", figure(has_intervals, has_intervals ? average_ns(row) : 0),
                     "max_ns", figure(has_intervals, row->max_ns),
                     "method", is_measured ? "measured" : NULL,
                     "error_ns", figure(is_measured, 0),
                     "lower_bound", row->is_lower_bound,
                     "off_cpu_ns", figure(is_measured, row->off_cpu_ns),
                     "samples", figure(true, row->samples));
    /* clang-format on */
}

bool print_json(FILE *out, const struct offcpu_survey *survey)
{
    json_t *report = json_pack("{si s[] s{} s[] s[]}", "schema", SCHEMA, "rows", "quality", "warnings", "notes");
    int failures = 0;

    for (size_t i = 0; i < offcpu_survey_row_count(survey); i++)
        failures |= json_array_append_new(json_object_get(report, "rows"), row_object(offcpu_survey_row(survey, i)));

    for (enum offcpu_reason reason = 0; reason < OFFCPU_REASON_COUNT; reason++)
        failures |= json_object_set_new(json_object_get(report, "quality"), offcpu_reason_name(reason),
                                        figure(true, offcpu_survey_quality(survey, reason)));

    for (size_t i = 0; i < offcpu_survey_message_count(survey); i++) {
        const struct offcpu_message *message = offcpu_survey_message(survey, i);
        json_t *list = json_object_get(report, message->severity == OFFCPU_WARNING ? "warnings" : "notes");
        failures |= json_array_append_new(list, json_string(message->text));
    }

    if (!failures) {
        json_dumpf(report, out, JSON_INDENT(2));
        fputc('\n', out);
    }
    json_decref(report);
    return !failures;
}
