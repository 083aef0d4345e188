#include "api/ledger.h"
#include "cli/reading.h"
#include "cli/reportoptions.h"
#include "os/output.h"
#include "os/signals.h"
#include "output/formats.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    bool (*print)(struct page *page, const struct summary *summary);
    bool (*print_comparison)(struct page *page, const struct comparison *comparison);
    bool holds_messages;
} formats[] = {
    [FORMAT_TABLE] = {print_table, print_comparison_table, true},
    [FORMAT_JSON] = {print_json, print_comparison_json, true},
    [FORMAT_CSV] = {print_csv, print_comparison_csv, false},
    [FORMAT_FOLDED] = {print_folded, NULL, false},
    [FORMAT_LKP] = {print_lkp, NULL, false},
    [FORMAT_HTML] = {print_html, print_comparison_html, true},
    [FORMAT_TRACE] = {print_trace, NULL, false},
    [FORMAT_WALL] = {print_wall_stacks, NULL, false},
};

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

static void list_runs(const struct report_options *options, const struct reading *readings, struct runs sides[2])
{
    sides[0].count = sides[1].count = 0;
    for (size_t i = 0; i < options->recording_count; i++) {
        struct runs *side = &sides[i >= options->before_count];
        side->items[side->count++] = ledger_summary(readings[i].ledger);
    }
}

static bool print_comparison(struct page *page, const struct report_options *options, const struct reading *readings)
{
    struct comparison comparison = {0};
    list_runs(options, readings, comparison.sides);
    if (!formats[options->format].holds_messages)
        print_comparison_messages(stderr, comparison.sides);
    comparison.before = typical_run(&comparison.sides[0]);
    comparison.after = typical_run(&comparison.sides[1]);
    struct offcpu_difference *differences = compare_runs(comparison.sides, &comparison.count);
    if (!differences)
        return false;
    for (size_t i = 0; i < comparison.count; i++)
        doubt_unequal_biases(comparison.sides, &differences[i]);
    comparison.differences = differences;
    comparison.machine = compare_machines(comparison.sides);
    comparison.count = keep_top(differences, comparison.count, options->top);
    bool printed = formats[options->format].print_comparison(page, &comparison);
    free(differences);
    return printed;
}

static bool print_report(FILE *out, const struct report_options *options, const struct reading *readings)
{
    const char *no_colour = getenv("NO_COLOR");
    struct page page = {
        .out = out,
        .has_colour = isatty(fileno(out)) && !(no_colour && *no_colour),
        .is_full = options->is_full,
        .shows_histograms = options->shows_histograms,
        .groups_pools = options->query.grouping != OFFCPU_BY_THREAD && !options->query.tids.count,
        .max_threads = options->max_threads,
    };
    return options->before_count ? print_comparison(&page, options, readings)
                                 : formats[options->format].print(&page, ledger_summary(readings->ledger));
}

static int write_report(const struct report_options *options, const struct reading *readings)
{
    bool is_stdout = strcmp(options->output, "-") == 0;
    /* A stream may block, and so must stay open to Ctrl-C. */
    bool has_draft = !is_stdout && !output_is_stream(options->output);
    struct signals signals;
    if (has_draft)
        signals_hold(&signals);

    struct output output = {.file = is_stdout ? stdout : NULL};
    bool is_written = (is_stdout || output_open(&output, options->output, DEFFILEMODE)) &&
                      print_report(output.file, options, readings) && output_commit(&output);
    if (!is_written)
        print_error(is_stdout ? "standard output" : options->output, strerror(errno));
    output_discard(&output);
    if (has_draft)
        signals_release(&signals);
    return is_written ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool check_output(const struct report_options *options)
{
    /* As after `report >>perf.data`. */
    const char *path = strcmp(options->output, "-") == 0 ? "/dev/stdout" : options->output;
    const char *fault = output_fault(path, options->pass.kallsyms);
    for (size_t i = 0; !fault && i < options->recording_count; i++)
        fault = output_fault_for_recording(path, options->recordings[i]);
    if (fault)
        print_error(path, fault);
    return !fault;
}

static bool check_for_lkp(const char *path, const struct summary *summary)
{
    if (!suits_lkp(summary)) {
        print_error(path, "A count or a time is unknown, which --format lkp cannot say.");
        return false;
    }
    if (!summary->kinds[OFFCPU_HARDIRQ].has_time)
        print_error(path, "It has no hardirq events, so irq_nr and irq_time are 0.");
    return true;
}

static struct offcpu_ledger *new_ledger(const struct report_options *options)
{
    struct offcpu_ledger *ledger = offcpu_ledger_new(&options->query);
    if (ledger)
        ledger_omit_budgets(ledger);
    if (ledger && options->waits.size)
        offcpu_ledger_ask_for_waits(ledger, &options->waits);
    if (ledger && options->format == FORMAT_TRACE)
        ledger_keep_history(ledger);
    if (ledger && options->format == FORMAT_HTML)
        ledger_keep_timeline(ledger);
    return ledger;
}

static int report(const struct report_options *options, struct reading *readings)
{
    if (!check_output(options))
        return EXIT_USAGE;
    if (options->pass.kallsyms && access(options->pass.kallsyms, R_OK) != 0) {
        print_error(options->pass.kallsyms, strerror(errno));
        return EXIT_FAILURE;
    }

    struct pass_options pass = options->pass;
    pass.expects_stacks =
        (options->waits.wants_stacks && options->query.slowest) || options->query.grouping == OFFCPU_BY_STACK;
    size_t i = 0;
    do {
        if (!reading_init(&readings[i], options->recordings[i], new_ledger(options), &pass, &options->narrowing))
            return EXIT_FAILURE;
    } while (++i < options->recording_count);
    if (!options->before_count && !formats[options->format].holds_messages)
        print_summary_messages(stderr, NULL, ledger_summary(readings->ledger));
    if (options->format == FORMAT_LKP && !check_for_lkp(options->recordings[0], ledger_summary(readings->ledger)))
        return EXIT_FAILURE;
    return write_report(options, readings);
}

int report_command(int argc, char **argv)
{
    struct report_options options;
    struct reading readings[2 * MAX_RUNS] = {0};
    int status = report_options_init(&options, argc, argv) ? EXIT_SUCCESS : EXIT_USAGE;
    if (options.wants_help)
        fputs(report_usage, stdout);
    else if (status == EXIT_SUCCESS)
        status = report(&options, readings);
    for (size_t i = 0; i < options.recording_count; i++)
        reading_deinit(&readings[i]);
    report_options_deinit(&options);
    return status;
}
