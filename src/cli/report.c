#include "cli/reading.h"
#include "cli/reportoptions.h"
#include "output/formats.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    bool (*print)(struct page *page, const struct offcpu_statement *summary);
    bool (*print_comparison)(struct page *page, const struct comparison *comparison);
    bool holds_messages;
} formats[] = {
    [FORMAT_TABLE] = {print_table, print_comparison_table, true},
    [FORMAT_JSON] = {print_json, print_comparison_json, true},
    [FORMAT_CSV] = {print_csv, print_comparison_csv, false},
    [FORMAT_FOLDED] = {print_folded, NULL, false},
    [FORMAT_LKP] = {print_lkp, NULL, false},
};

static bool is_same_file(const char *first_path, const char *second_path)
{
    struct stat first;
    struct stat second;
    return stat(first_path, &first) == 0 && stat(second_path, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static size_t keep_top(struct offcpu_difference *differences, size_t count, size_t top)
{
    size_t kept[KIND_COUNT] = {0};
    size_t kept_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!top || kept[differences[i].line->kind]++ < top)
            differences[kept_count++] = differences[i];
    }
    return kept_count;
}

static bool print_comparison(struct page *page, const struct report_options *options, const struct reading *readings)
{
    struct comparison comparison = {.before = readings[0].summary, .after = readings[1].summary};
    struct offcpu_difference *differences = offcpu_compare(comparison.before, comparison.after, &comparison.count);
    if (!differences)
        return false;
    comparison.differences = differences;
    comparison.count = keep_top(differences, comparison.count, options->top);
    bool printed = formats[options->format].print_comparison(page, &comparison);
    free(differences);
    return printed;
}

static int write_report(const struct report_options *options, const struct reading *readings)
{
    FILE *out = strcmp(options->output, "-") == 0 ? stdout : fopen(options->output, "we");
    if (out) {
        const char *no_colour = getenv("NO_COLOR");
        struct page page = {
            .out = out,
            .has_colour = isatty(fileno(out)) && !(no_colour && *no_colour),
            .shows_histograms = options->shows_histograms,
            .max_threads = options->max_threads,
        };
        bool printed = options->recordings[1] ? print_comparison(&page, options, readings)
                                              : formats[options->format].print(&page, readings->summary);
        printed = printed && !ferror(out);
        if (fclose(out) == 0 && printed)
            return EXIT_SUCCESS;
    }
    print_error(out == stdout ? "standard output" : options->output, strerror(errno));
    return EXIT_FAILURE;
}

static bool check_for_lkp(const char *path, const struct offcpu_statement *summary)
{
    if (!suits_lkp(summary)) {
        print_error(path, "A count or a time is unknown, which --format lkp cannot say.");
        return false;
    }
    if (!summary->has_kind[OFFCPU_HARDIRQ])
        print_error(path, "It has no hardirq events, so irq_nr and irq_time are 0.");
    return true;
}

static int report(const struct report_options *options, struct reading *readings)
{
    size_t count = options->recordings[1] ? 2 : 1;
    for (size_t i = 0; i < count; i++) {
        const char *path = options->recordings[i];
        if (is_same_file(strcmp(path, "-") == 0 ? "/dev/stdin" : path, options->output)) {
            print_error(options->output, "The report would overwrite the recording.");
            return EXIT_USAGE;
        }
    }
    if (options->pass.kallsyms && access(options->pass.kallsyms, R_OK) != 0) {
        print_error(options->pass.kallsyms, strerror(errno));
        return EXIT_FAILURE;
    }

    for (size_t i = 0; i < count; i++) {
        static const char *const sides[] = {"before", "after"};
        if (!reading_init(&readings[i], options->recordings[i], &options->query, &options->pass))
            return EXIT_FAILURE;
        if (!formats[options->format].holds_messages)
            print_summary_messages(stderr, count > 1 ? sides[i] : NULL, readings[i].summary);
    }
    if (options->format == FORMAT_LKP && !check_for_lkp(options->recordings[0], readings->summary))
        return EXIT_FAILURE;
    return write_report(options, readings);
}

int report_command(int argc, char **argv)
{
    struct report_options options;
    struct reading readings[2] = {0};
    int status = report_options_init(&options, argc, argv) ? EXIT_SUCCESS : EXIT_USAGE;
    if (options.wants_help)
        fputs(report_usage, stdout);
    else if (status == EXIT_SUCCESS)
        status = report(&options, readings);
    reading_deinit(&readings[0]);
    reading_deinit(&readings[1]);
    report_options_deinit(&options);
    return status;
}
