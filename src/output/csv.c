/* The rows of the JSON format, as RFC 4180 has them. An unknown figure is an empty field. */
#include "output/formats.h"
#include "output/objects.h"
#include "output/sentences.h"

#include <string.h>

/* A spreadsheet runs such a field, quoted or not. In East Asian locales, it takes the full-width signs too. */
static bool starts_as_formula(const char *text)
{
    static const char *const signs[] = {"=", "+", "-", "@", u8"\uff1d", u8"\uff0b", u8"\uff0d", u8"\uff20"};
    text += strspn(text, " ");
    for (size_t i = 0; i < sizeof(signs) / sizeof(*signs); i++) {
        if (strncmp(text, signs[i], strlen(signs[i])) == 0)
            return true;
    }
    return false;
}

static void print_text(FILE *out, const char *text)
{
    bool needs_quotes = strpbrk(text, "\",;");
    fprintf(out, "%s%s", needs_quotes ? "\"" : "", starts_as_formula(text) ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(needs_quotes ? "\"" : "", out);
}

static bool print_row(FILE *out, json_t *object, bool is_header)
{
    const char *separator = "";
    for (void *item = json_object_iter(object); item; item = json_object_iter_next(object, item)) {
        const json_t *value = json_object_iter_value(item);
        fputs(separator, out);
        separator = ",";
        if (is_header || json_is_string(value))
            print_text(out, is_header ? json_object_iter_key(item) : json_string_value(value));
        else if (!json_is_null(value))
            json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    }
    fputc('\n', out);
    bool printed = object;
    json_decref(object);
    return printed;
}

static const struct offcpu_line blank_line = {0};

bool print_csv(struct page *page, const struct summary *summary)
{
    bool printed = print_row(page->out, line_object(summary, &blank_line), true);
    for (size_t i = 0; i < summary->statement.group_count; i++) {
        for (size_t j = 0; j < summary->statement.groups[i].line_count; j++)
            printed &= print_row(page->out, line_object(summary, &summary->statement.groups[i].lines[j]), false);
    }
    return printed;
}

bool print_comparison_csv(struct page *page, const struct comparison *comparison)
{
    if (comparison_caution(comparison))
        print_message(stderr, NULL, &(struct offcpu_message){OFFCPU_WARNING, comparison_caution(comparison)});
    if (comparison->machine.verdict == VERDICT_MOVED)
        print_message(stderr, NULL, &(struct offcpu_message){OFFCPU_WARNING, verdict_sentence(comparison).text});
    enum offcpu_grouping grouping = comparison->after->statement.grouping;
    bool printed =
        print_row(page->out, difference_object(grouping, &(struct offcpu_difference){.line = &blank_line}), true);
    for (size_t i = 0; i < comparison->count; i++)
        printed &= print_row(page->out, difference_object(grouping, &comparison->differences[i]), false);
    return printed;
}
