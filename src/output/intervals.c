/* The tables of softirqs, hardirqs and lock waits. */
#include "output/sections.h"

#include <inttypes.h>
#include <string.h>

#define HISTOGRAM_WIDTH 50

#define MAX_HANDLERS_SHOWN 4
/* Of the largest row, for one to be on the screen */
#define SMALLEST_SHOWN_SHARE 0.01

static const struct {
    const char *remark;
    const char *meaning;
} biases[BIAS_COUNT] = {
    [BIAS_INFLATED] = {"inflated", "much of this time is the cost of recording each softirq"},
    [BIAS_RARE_LONG] = {"may miss long ones", "the +- does not cover rare, long softirqs that no sample hit"},
    [BIAS_SHORT_THREADS] = {"short threads", "the +- does not cover threads that ended before their first sample"},
    [BIAS_OWN_CLOCK] = {"partly ours",
                        "much of this is the recorder taking its samples; a lower record -F takes fewer"},
    [BIAS_DISTURBED] = {"disturbed", "record -J delayed a lock on purpose"},
    [BIAS_HOOKS] = {"a bit high", "recording adds a few percent to anything this short"},
};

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

static void set_amounts(struct cell *cells, const struct offcpu_figures *figures)
{
    cells[0] = figures->has_count ? count_cell(figures->count) : cell_of("?");
    cells[1] = total_cell(figures);
    cells[2] = duration_if(has_average(figures), has_average(figures) ? average_ns(figures) : 0);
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
        add_remark(remark, biases[bias].remark);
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
    set_amounts(row->cells, figures);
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
    for (enum bias bias = BIAS_NONE + 1; bias < BIAS_COUNT; bias++) {
        if (has_bias[bias])
            fprintf(page->out, "  %s: %s\n", biases[bias].remark, biases[bias].meaning);
    }
}

/* Such as "Softirqs (measured, at least)". Tells the section whether that is said. */
static struct cell title_of(struct section *section, const struct offcpu_group *groups, size_t count)
{
    bool is_measured = true;
    bool is_lower_bound = true;
    for (size_t i = 0; i < count; i++) {
        is_measured &= groups[i].total.figures.method == OFFCPU_MEASURED;
        is_lower_bound &= groups[i].total.figures.is_lower_bound;
    }
    section->title_says_at_least = is_lower_bound;
    const char *title = kind_table[groups->total.kind].title;
    return is_measured ? cell_of("%s (measured%s)", title, is_lower_bound ? ", at least" : "")
                       : cell_of("%s%s", title, is_lower_bound ? " (at least)" : "");
}

static void explain_kind(const struct page *page, enum offcpu_kind kind)
{
    if (kind == OFFCPU_LOCK)
        fputs("  Spinning: the part of the total in which the waiter kept its CPU busy, and did not sleep\n",
              page->out);
    else
        fputs("  Delay: the part of the total that held up programs; the rest ran in idle or kernel threads\n",
              page->out);
}

static bool print_groups(struct page *page, const struct summary *summary, const struct offcpu_group *groups,
                         size_t count)
{
    enum offcpu_kind kind = groups->total.kind;
    bool has_durations = false;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < groups[i].line_count; j++)
            has_durations |= groups[i].lines[j].figures.has_durations;
    }
    struct section section = {.summary = summary};
    print_title(page, "%s", title_of(&section, groups, count).text);

    static const char *const keys[] = {"Name", "Thread", "CPU", "Caller", "Handler", "Lock", "Cgroup", "Stack"};
    const char *key = keys[summary->statement.grouping];
    struct grid *grid = &section.grid;
    if (summary->statement.grouping == OFFCPU_BY_HANDLER)
        grid_add_heading(grid, (const char *const[]){key, "Samples", "Total", NULL});
    else
        grid_add_heading(
            grid, (const char *const[]){key, "Count", "Total", "Average", kind == OFFCPU_LOCK ? "Spinning" : "Delay",
                                        has_durations ? "p50" : NULL, "p99", "Longest", "Longest at", NULL});
    for (size_t i = 0; i < count; i++)
        add_group(&section, &groups[i]);
    if (summary->kinds[kind].hidden_groups)
        grid_add(grid, 0, cell_of("(%zu more; -E 0 shows all)", summary->kinds[kind].hidden_groups).text);
    bool printed = grid_print(grid, page);
    explain_biases(page, section.has_bias);
    if (summary->statement.grouping != OFFCPU_BY_HANDLER)
        explain_kind(page, kind);
    return printed;
}

static struct label_text name_with_work(const struct offcpu_line *line)
{
    static const char *const work[NAMED_VECTORS] = {
        "urgent work of drivers", "timers",          "sending packets",    "receiving packets", "finishing disk I/O",
        "polling disks",          "work of drivers", "balancing the CPUs", "precise timers",    "freeing kernel memory",
    };
    for (size_t vector = 0; line->kind == OFFCPU_SOFTIRQ && vector < NAMED_VECTORS; vector++) {
        if (strcmp(line->name, vector_name(vector)) == 0)
            return label_text_of("%s (%s)", line->name, work[vector]);
    }
    return label_text_of("%s", line->name);
}

static void add_brief_line(struct section *section, const struct offcpu_line *line)
{
    const struct offcpu_figures *figures = &line->figures;
    struct grid_row *row = grid_add(&section->grid, 0, name_with_work(line).text);
    set_amounts(row->cells, figures);
    row->cells[3] = duration_if(figures->has_durations, figures->max_ns);
    if (figures->method != OFFCPU_MEASURED)
        row->remark = method_cell(figures->method, figures->error_ns, figures->total_ns);
    add_doubts(section, &row->remark, line);
}

/* The screen's groups are by name, and the largest come first. */
bool print_largest_rows(struct page *page, const struct summary *summary, enum offcpu_kind kind, size_t max_rows)
{
    const struct offcpu_group *groups = NULL;
    size_t count = 0;
    ARRAY_FOR_EACH (const struct offcpu_group, group, &summary->groups) {
        if (group->total.kind == kind && !count++)
            groups = group;
    }
    if (!groups)
        return true;
    size_t shown = at_most(count, max_rows);
    while ((double)groups[shown - 1].total.figures.total_ns <
           SMALLEST_SHOWN_SHARE * (double)groups->total.figures.total_ns)
        shown--;

    struct section section = {.summary = summary};
    print_title(page, "%s%s", title_of(&section, groups, shown).text,
                shown < count ? cell_of(", the largest %zu of %zu; --full shows all", shown, count).text : "");
    grid_add_heading(&section.grid, (const char *const[]){"Name", "Count", "Total", "Average", "Longest", NULL});
    for (size_t i = 0; i < shown; i++)
        add_brief_line(&section, groups[i].lines);
    bool printed = grid_print(&section.grid, page);
    explain_biases(page, section.has_bias);
    return printed;
}

bool print_kinds(struct page *page, const struct summary *summary)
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

bool print_histograms(struct page *page, const struct summary *summary)
{
    if (!page->shows_histograms)
        return true;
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
        printed &= print_histogram(page, "wait to start of", summary->statement.latencies[i].name,
                                   &summary->statement.latencies[i].figures);
    if (!has_any)
        print_title(page, "No histogram: that needs every single length, and this recording has only their totals.");
    return printed;
}

bool print_latencies(struct page *page, const struct summary *summary)
{
    if (!summary->statement.latency_count)
        return true;
    print_title(page, "How long softirqs waited to start, once the kernel had asked for them (measured%s)",
                summary->statement.latencies->figures.is_lower_bound ? ", a part" : "");
    struct grid grid = {0};
    grid_add_heading(&grid,
                     (const char *const[]){"Name", "Count", "Average", "p50", "p99", "Longest", "Longest at", NULL});
    for (size_t i = 0; i < summary->statement.latency_count; i++) {
        const struct offcpu_figures *figures = &summary->statement.latencies[i].figures;
        struct grid_row *row = grid_add(&grid, 0, summary->statement.latencies[i].name);
        row->cells[0] = count_cell(figures->count);
        row->cells[1] = duration_cell((double)average_ns(figures));
        set_durations(&row->cells[2], figures);
    }
    return grid_print(&grid, page);
}

bool print_handlers(struct page *page, const struct summary *summary)
{
    const struct offcpu_line *lines = summary->handlers.items;
    if (!summary->handlers.count)
        return true;
    print_title(page, "What the softirq %s spent its time on, by samples (--by handler shows all)", lines->name);
    struct section section = {.summary = summary};
    grid_add_heading(&section.grid, (const char *const[]){"Handler", "Samples", "Total", NULL});
    for (size_t i = 0; i < summary->handlers.count && i < MAX_HANDLERS_SHOWN; i++)
        add_handler(&section, &lines[i]);
    return grid_print(&section.grid, page);
}
