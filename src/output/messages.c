#include "output/grid.h"

#include <string.h>

static bool is_command(const char *text)
{
    return strncmp(text, "perf record ", strlen("perf record ")) == 0 ||
           strncmp(text, "hotspot-softirq record ", strlen("hotspot-softirq record ")) == 0;
}

void print_wrapped(FILE *out, size_t column, const char *text)
{
    print_wrapped_at(out, column, LINE_WIDTH, text);
}

void print_wrapped_at(FILE *out, size_t column, size_t width, const char *text)
{
    bool follows_colon = false;
    while (*text) {
        /* A command ends its message, and stays in one piece so that it can be pasted. */
        bool is_whole = follows_colon && is_command(text);
        size_t length = is_whole ? strlen(text) : strcspn(text, " ");
        size_t taken = 1 + (size_t)width_of_bytes(text, length);
        if (is_whole || column + taken > width)
            column = (size_t)fprintf(out, "\n ") - 1;
        fprintf(out, " %.*s", (int)length, text);
        column += taken;
        follows_colon = length && text[length - 1] == ':';
        text += length + (text[length] == ' ');
    }
    fputc('\n', out);
}

void print_message(FILE *out, const char *subject, const struct offcpu_message *message)
{
    const char *severity = offcpu_severity_name(message->severity);
    print_wrapped(out, (size_t)(subject ? fprintf(out, "%s (%s):", severity, subject) : fprintf(out, "%s:", severity)),
                  message->text);
}

void print_messages(FILE *out, const struct offcpu_survey *survey)
{
    for (size_t i = 0; i < offcpu_survey_message_count(survey); i++)
        print_message(out, NULL, offcpu_survey_message(survey, i));
}

void print_summary_messages(FILE *out, const char *subject, const struct summary *summary)
{
    for (size_t i = 0; i < summary->statement.message_count; i++)
        print_message(out, subject, &summary->statement.messages[i]);
}
