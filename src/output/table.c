/* The report for people. */
#include "model/locks.h"
#include "output/sections.h"
#include "output/sentences.h"

#include <inttypes.h>
#include <string.h>

#define HISTOGRAM_WIDTH 50

#define MAX_HANDLERS_SHOWN 4

/* The lines of one kind. */
struct section {
    struct grid grid;
    const struct summary *summary;
    bool title_says_at_least;
    bool has_bias[BIAS_COUNT];
};

static struct cell duration_if(bool is_known, uint64_t ns)
{
    return is_known ? duration_cell((double)ns) : cell_of("?");
}

static void set_durations(struct cell *cells, const struct offcpu_figures *figures)
{
    cells[0] = rough_duration_cell((double)figures->p50_ns);
    cells[1] = rough_duration_cell((double)figures->p99_ns);
    cells[2] = duration_cell((double)figures->max_ns);
    cells[3] = time_cell(figures->max_at);
}

/* What is wrong with a figure stands beside it. */
static void add_doubts(struct section *section, struct cell *remark, const struct offcpu_line *line)
{
    if (line->figures.method == OFFCPU_DECLINED)
        return;
    if (line->figures.is_lower_bound && !section->title_says_at_least)
        add_remark(remark, "at least");
    enum bias bias = summary_bias(section->summary, line->kind, line->name);
    section->has_bias[bias] = true;
    if (bias)
        add_remark(remark, bias_name(bias));
}

static void add_handler(struct section *section, const struct offcpu_line *line)
{
    const struct offcpu_figures *figures = &line->figures;
    struct grid_row *row = grid_add(&section->grid, 0, line_label(OFFCPU_BY_HANDLER, line).text);
    row->cells[0] = count_cell(figures->samples);
    row->cells[1] = total_cell(figures);
    row->remark = method_cell(figures->method, figures->error_ns, figures->total_ns);
    add_doubts(section, &row->remark, line);
}

static void add_exceptions(struct grid *grid, int indent, const struct offcpu_line *line)
{
    const struct offcpu_figures *figures = &line->figures;
    if (figures->has_failures && figures->failed) {
        struct grid_row *row = grid_add(grid, indent + 2, line->kind == OFFCPU_LOCK ? "given up" : "unhandled");
        row->cells[0] = count_cell(figures->failed);
        row->cells[1] = duration_cell((double)figures->failed_ns);
    }
    if (figures->unfinished)
        grid_add(grid, indent + 2, "unfinished")->cells[0] = count_cell(figures->unfinished);
}

static void add_line(struct section *section, int indent, const char *label, const struct offcpu_line *line)
{
    struct grid *grid = &section->grid;
    const struct offcpu_figures *figures = &line->figures;
    bool has_time = figures->method != OFFCPU_DECLINED;
    struct grid_row *row = grid_add(grid, indent, label);
    row->cells[0] = figures->has_count ? count_cell(figures->count) : cell_of("?");
    row->cells[1] = total_cell(figures);
    row->cells[2] = duration_if(has_average(figures), has_average(figures) ? average_ns(figures) : 0);
    row->cells[3] = duration_if(has_time && !is_only_upper_bound(figures),
                                line->kind == OFFCPU_LOCK ? figures->spin_ns : figures->off_cpu_ns);
    if (figures->has_durations)
        set_durations(&row->cells[4], figures);
    else if (!has_time && figures->samples)
        row->remark = cell_of("%" PRIu64 " samples", figures->samples);
    else if (figures->method != OFFCPU_MEASURED)
        row->remark = method_cell(figures->method, figures->error_ns, figures->total_ns);
    add_doubts(section, &row->remark, line);
    if (line->name)
        add_exceptions(grid, indent, line);
    if (line->name && line->kind == OFFCPU_LOCK && section->summary->statement.grouping == OFFCPU_BY_CALLER)
        add_program_callers(grid, section->summary, line);
}

static void add_group(struct section *section, const struct offcpu_group *group)
{
    enum offcpu_grouping grouping = section->summary->statement.grouping;
    if (grouping == OFFCPU_BY_HANDLER) {
        add_handler(section, group->lines);
    } else if (grouping == OFFCPU_BY_NAME) {
        add_line(section, 0, group->lines->name, group->lines);
    } else {
        const struct label_text key = key_label(grouping, &group->total);
        if (group->line_count > 1)
            add_line(section, 0, key.text, &group->total);
        else
            grid_add(&section->grid, 0, key.text);
        for (size_t i = 0; i < group->line_count; i++)
            add_line(section, 2, group->lines[i].name, &group->lines[i]);
    }
}

static void explain_biases(const struct page *page, const bool *has_bias)
{
    static const char *const meanings[BIAS_COUNT] = {
        [BIAS_INFLATED] = "much of this time is the cost of recording each softirq",
        [BIAS_RARE_LONG] = "the bound does not cover rare, long softirqs that no sample hit",
        [BIAS_SHORT_THREADS] = "the bound does not cover threads that ended before their first sample",
        [BIAS_OWN_CLOCK] = "much of this is the recording's own clock samples; a lower -F makes fewer",
        [BIAS_DISTURBED] = "-J delayed a lock on purpose",
        [BIAS_HOOKS] = "recording adds a few percent to intervals this short",
    };
    for (enum bias bias = BIAS_NONE + 1; bias < BIAS_COUNT; bias++) {
        if (has_bias[bias])
            fprintf(page->out, "  %s: %s\n", bias_name(bias), meanings[bias]);
    }
}

static bool print_groups(struct page *page, const struct summary *summary, const struct offcpu_group *groups,
                         size_t count)
{
    enum offcpu_kind kind = groups->total.kind;
    bool is_measured = true;
    bool is_lower_bound = true;
    bool has_durations = false;
    for (size_t i = 0; i < count; i++) {
        is_measured &= groups[i].total.figures.method == OFFCPU_MEASURED;
        is_lower_bound &= groups[i].total.figures.is_lower_bound;
        for (size_t j = 0; j < groups[i].line_count; j++)
            has_durations |= groups[i].lines[j].figures.has_durations;
    }
    if (is_measured)
        print_title(page, "%s (measured%s)", kind_table[kind].title, is_lower_bound ? ", at least" : "");
    else
        print_title(page, "%s%s", kind_table[kind].title, is_lower_bound ? " (at least)" : "");

    static const char *const keys[] = {"Name", "Thread", "CPU", "Caller", "Handler", "Lock", "Cgroup", "Stack"};
    const char *key = keys[summary->statement.grouping];
    struct section section = {.summary = summary, .title_says_at_least = is_lower_bound};
    struct grid *grid = &section.grid;
    if (summary->statement.grouping == OFFCPU_BY_HANDLER)
        grid_add_heading(grid, (const char *const[]){key, "Samples", "Total", NULL});
    else
        grid_add_heading(grid, (const char *const[]){key, "Count", "Total", "Average",
                                                     kind == OFFCPU_LOCK ? "Spinning" : "Off-CPU",
                                                     has_durations ? "p50" : NULL, "p99", "Maximum", "Max at", NULL});
    for (size_t i = 0; i < count; i++)
        add_group(&section, &groups[i]);
    if (summary->kinds[kind].hidden_groups)
        grid_add(grid, 0, cell_of("(%zu more; -E 0 shows all)", summary->kinds[kind].hidden_groups).text);
    bool printed = grid_print(grid, page);
    explain_biases(page, section.has_bias);
    return printed;
}

static bool print_kinds(struct page *page, const struct summary *summary)
{
    bool printed = true;
    const struct offcpu_group *groups = summary->statement.groups;
    for (size_t first = 0, end = 0; first < summary->statement.group_count; first = end) {
        while (end < summary->statement.group_count && groups[end].total.kind == groups[first].total.kind)
            end++;
        printed &= print_groups(page, summary, &groups[first], end - first);
    }
    return printed;
}

static bool print_histogram(struct page *page, const char *subject, const char *label,
                            const struct offcpu_figures *figures)
{
    if (!figures->has_durations)
        return true;
    size_t first = OFFCPU_HISTOGRAM_SIZE;
    size_t last = 0;
    uint64_t largest = 1;
    for (size_t bits = 0; bits < OFFCPU_HISTOGRAM_SIZE; bits++) {
        first = figures->histogram[bits] && bits < first ? bits : first;
        last = figures->histogram[bits] ? bits : last;
        largest = figures->histogram[bits] > largest ? figures->histogram[bits] : largest;
    }

    print_title(page, "Histogram%s: %s %.*s", figures->is_lower_bound ? " of a part" : "", subject, cut_at(label, 56),
                label);
    struct grid grid = {0};
    grid_add_heading(&grid, (const char *const[]){"", "From", "Count", NULL});
    for (size_t bits = first; bits <= last; bits++) {
        struct grid_row *row = grid_add(&grid, 0, "");
        row->cells[0] = rough_duration_cell(bits ? (double)(1ULL << (bits - 1)) : 0);
        row->cells[1] = count_cell(figures->histogram[bits]);
        memset(row->remark.text, '#', (figures->histogram[bits] * HISTOGRAM_WIDTH + largest - 1) / largest);
    }
    return grid_print(&grid, page);
}

static bool print_histograms(struct page *page, const struct summary *summary)
{
    bool printed = true;
    bool has_any = summary->statement.latency_count;
    for (size_t i = 0; i < summary->statement.group_count; i++) {
        const struct offcpu_group *group = &summary->statement.groups[i];
        const struct label_text label = group->line_count == 1 ? line_label(summary->statement.grouping, group->lines)
                                                               : key_label(summary->statement.grouping, &group->total);
        has_any |= group->total.figures.has_durations;
        printed &= print_histogram(page, offcpu_kind_name(group->total.kind), label.text, &group->total.figures);
    }
    for (size_t i = 0; i < summary->statement.latency_count; i++)
        printed &= print_histogram(page, "latency of", summary->statement.latencies[i].name,
                                   &summary->statement.latencies[i].figures);
    if (!has_any)
        print_title(page, "No histogram: that needs the length of each interval of a row, which none of these has.");
    return printed;
}

static bool print_latencies(struct page *page, const struct summary *summary)
{
    if (!summary->statement.latency_count)
        return true;
    print_title(page, "From a softirq's raise to its entry (measured%s)",
                summary->statement.latencies->figures.is_lower_bound ? ", a part" : "");
    struct grid grid = {0};
    grid_add_heading(&grid, (const char *const[]){"Name", "Count", "Average", "p50", "p99", "Maximum", "Max at", NULL});
    for (size_t i = 0; i < summary->statement.latency_count; i++) {
        const struct offcpu_figures *figures = &summary->statement.latencies[i].figures;
        struct grid_row *row = grid_add(&grid, 0, summary->statement.latencies[i].name);
        row->cells[0] = count_cell(figures->count);
        row->cells[1] = duration_cell((double)average_ns(figures));
        set_durations(&row->cells[2], figures);
    }
    return grid_print(&grid, page);
}

static bool print_handlers(struct page *page, const struct summary *summary)
{
    const struct offcpu_line *lines = summary->handlers.items;
    if (!summary->handlers.count)
        return true;
    print_title(page, "Inside %s, by the clock's samples (--by handler shows all)", lines->name);
    struct section section = {.summary = summary};
    grid_add_heading(&section.grid, (const char *const[]){"Handler", "Samples", "Total", NULL});
    for (size_t i = 0; i < summary->handlers.count && i < MAX_HANDLERS_SHOWN; i++)
        add_handler(&section, &lines[i]);
    return grid_print(&section.grid, page);
}

static void print_findings(struct page *page, const struct summary *summary)
{
    if (summary->finding_count)
        print_title(page, "Findings");
    for (size_t i = 0; i < summary->finding_count; i++)
        print_wrapped(page->out, (size_t)fprintf(page->out, "%zu.", i + 1),
                      finding_sentence(summary, &summary->findings[i]).text);
}

static void print_left_out(struct page *page, bool *has_title, const char *reason, uint64_t count)
{
    if (!count)
        return;
    if (!*has_title)
        print_title(page, "Left out of the whole recording");
    *has_title = true;
    fprintf(page->out, "%-18s  %9" PRIu64 "\n", reason, count);
}

static void print_quality(struct page *page, const struct summary *summary)
{
    bool has_title = false;
    for (enum offcpu_reason reason = 0; reason < OFFCPU_REASON_COUNT; reason++)
        print_left_out(page, &has_title, offcpu_reason_name(reason), summary->statement.quality[reason]);
    for (enum lock_failure failure = 0; failure < LOCK_FAILURE_COUNT; failure++)
        print_left_out(page, &has_title, cell_of("lock failure %s", lock_failure_name(failure)).text,
                       summary->coverage.locks.failures[failure]);
}

bool print_table(struct page *page, const struct summary *summary)
{
    print_disturbance(page, summary);
    print_findings(page, summary);
    bool printed = print_thread_times(page, summary) && print_blame(page, summary) && print_waits(page, summary) &&
                   print_kinds(page, summary) && print_lock_sites(page, summary) && print_owners(page, summary) &&
                   print_handlers(page, summary) && print_machine(page, summary) && print_latencies(page, summary) &&
                   print_stalls(page, summary) && (!page->shows_histograms || print_histograms(page, summary));
    print_quality(page, summary);
    if (page->has_text && summary->statement.message_count)
        fputc('\n', page->out);
    print_summary_messages(page->out, NULL, summary);
    return printed;
}
