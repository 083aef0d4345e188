#include "report/formats.h"

#include <inttypes.h>
#include <string.h>

#define LINE_WIDTH 100
#define MAX_NAME_WIDTH 24
#define ROW_FORMAT "%-7s  %-*s  %9s  %10s  %10s  %10s  %10s  %s\n"

struct cell {
    char text[32];
};

static struct cell number(uint64_t value)
{
    struct cell cell;
    snprintf(cell.text, sizeof(cell.text), "%" PRIu64, value);
    return cell;
}

static struct cell duration(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s "};
    size_t unit = 0;
    double value = (double)ns;
    for (; value >= 999.995 && unit + 1 < sizeof(units) / sizeof(*units); unit++)
        value /= 1000;

    struct cell cell;
    snprintf(cell.text, sizeof(cell.text), "%.*f %s", unit ? 2 : 0, value, units[unit]);
    return cell;
}

static void print_row(FILE *out, const struct offcpu_row *row, int name_width)
{
    const char *kind = offcpu_kind_name(row->kind);
    if (row->method == OFFCPU_DECLINED) {
        struct cell remark;
        snprintf(remark.text, sizeof(remark.text), "%" PRIu64 " samples", row->samples);
        fprintf(out, ROW_FORMAT, kind, name_width, row->name, "?", "?", "?", "?", "?", remark.text);
        return;
    }
    fprintf(out, ROW_FORMAT, kind, name_width, row->name, number(row->count).text, duration(row->total_ns).text,
            row->count ? duration(average_ns(row)).text : "?", row->count ? duration(row->max_ns).text : "?",
            duration(row->off_cpu_ns).text, row->is_lower_bound ? "at least" : "measured");
}

static void print_rows(FILE *out, const struct offcpu_survey *survey)
{
    size_t name_width = strlen("Name");
    for (size_t i = 0; i < offcpu_survey_row_count(survey); i++) {
        size_t length = strlen(offcpu_survey_row(survey, i)->name);
        if (length > name_width)
            name_width = length < MAX_NAME_WIDTH ? length : MAX_NAME_WIDTH;
    }

    fprintf(out, ROW_FORMAT, "Kind", (int)name_width, "Name", "Count", "Total", "Average", "Maximum", "Off-CPU",
            "Method");
    for (size_t i = 0; i < offcpu_survey_row_count(survey); i++)
        print_row(out, offcpu_survey_row(survey, i), (int)name_width);
}

static void print_quality(FILE *out, const struct offcpu_survey *survey)
{
    const char *separator = "\nLeft out:";
    for (enum offcpu_reason reason = 0; reason < OFFCPU_REASON_COUNT; reason++) {
        uint64_t count = offcpu_survey_quality(survey, reason);
        if (count) {
            fprintf(out, "%s %s %" PRIu64, separator, offcpu_reason_name(reason), count);
            separator = ",";
        }
    }
    if (*separator == ',')
        fputc('\n', out);
}

static void print_wrapped(FILE *out, const char *heading, const char *text)
{
    size_t column = (size_t)fprintf(out, "%s:", heading);
    while (*text) {
        /* A command ends its message, and stays in one piece so that it can be pasted. */
        bool is_command = strncmp(text, "perf record ", strlen("perf record ")) == 0;
        size_t length = is_command ? strlen(text) : strcspn(text, " ");
        if (is_command || column + 1 + length > LINE_WIDTH)
            column = (size_t)fprintf(out, "\n ") - 1;
        column += (size_t)fprintf(out, " %.*s", (int)length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', out);
}

void print_messages(FILE *out, const struct offcpu_survey *survey)
{
    for (size_t i = 0; i < offcpu_survey_message_count(survey); i++) {
        const struct offcpu_message *message = offcpu_survey_message(survey, i);
        print_wrapped(out, offcpu_severity_name(message->severity), message->text);
    }
}

bool print_table(FILE *out, const struct offcpu_survey *survey)
{
    if (offcpu_survey_row_count(survey)) {
        print_rows(out, survey);
        print_quality(out, survey);
        if (offcpu_survey_message_count(survey))
            fputc('\n', out);
    }
    print_messages(out, survey);
    return true;
}
