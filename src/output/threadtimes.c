/* The table that opens a report: where the busiest threads' time went. */
#include "output/grid.h"

#include <stdarg.h>
#include <string.h>

#define BAR_WIDTH 40

static const struct {
    const char *title;
    char mark;
    const char *colour;
} uses[OFFCPU_USE_COUNT] = {
    [OFFCPU_USE_RUNNING] = {"Running", '=', "\033[32m"},
    [OFFCPU_USE_SOFTIRQ] = {"Softirq", 'S', "\033[31m"},
    [OFFCPU_USE_HARDIRQ] = {"Hardirq", 'H', "\033[35m"},
    [OFFCPU_USE_LOCK_SPIN] = {"Lock spin", 'L', "\033[33m"},
    [OFFCPU_USE_LOCK_SLEEP] = {"Lock sleep", 'z', "\033[36m"},
    [OFFCPU_USE_OTHER_OFF_CPU] = {"Other off-CPU", '.', "\033[34m"},
    [OFFCPU_USE_UNKNOWN] = {"Unknown", '?', "\033[39m"},
};

/* By largest remainder, so that the shares add up to the whole. */
static void share_out(const uint64_t *parts, size_t count, uint64_t sum, unsigned whole, unsigned *shares)
{
    double remainders[OFFCPU_USE_COUNT];
    unsigned given = 0;
    for (size_t i = 0; i < count; i++) {
        double exact = (double)parts[i] / (double)sum * whole;
        given += shares[i] = (unsigned)exact;
        remainders[i] = exact - shares[i];
    }
    for (; given < whole; given++) {
        size_t largest = 0;
        for (size_t i = 1; i < count; i++)
            largest = remainders[i] > remainders[largest] ? i : largest;
        shares[largest]++;
        remainders[largest] = -1;
    }
}

static struct cell percent_cell(unsigned thousandths)
{
    return cell_of("%u.%u%%", thousandths / 10, thousandths % 10);
}

static struct cell share_cell(const struct offcpu_budget *times, enum offcpu_use use, unsigned thousandths)
{
    if (!times->is_known[use])
        return cell_of("?");
    if (use != OFFCPU_USE_SOFTIRQ || times->softirq_method == OFFCPU_MEASURED)
        return percent_cell(thousandths);
    return cell_of("%s +-%.1f", percent_cell(thousandths).text,
                   100 * (double)times->softirq_error_ns / (double)times->wall_ns);
}

__attribute__((format(printf, 2, 3))) static void add_below(struct grid_row *row, const char *format, ...)
{
    size_t length = strlen(row->below);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(row->below + length, sizeof(row->below) - length, format, arguments);
    va_end(arguments);
}

static void add_bar(struct grid_row *row, const struct page *page, const struct offcpu_budget *times)
{
    unsigned widths[OFFCPU_USE_COUNT];
    share_out(times->ns, OFFCPU_USE_COUNT, times->wall_ns, BAR_WIDTH, widths);
    add_below(row, "  [");
    for (size_t use = 0; use < OFFCPU_USE_COUNT; use++) {
        for (unsigned i = 0; i < widths[use]; i++)
            add_below(row, "%s%c", colour(page, i ? "" : uses[use].colour), uses[use].mark);
    }
    add_below(row, "%s]", colour(page, PLAIN));
}

static void add_origins(struct grid_row *row, const struct offcpu_budget *times, unsigned thousandths)
{
    static const char *const names[] = {"own calls", "landed", "unknown"};
    uint64_t softirq_ns = times->ns[OFFCPU_USE_SOFTIRQ];
    const uint64_t parts[] = {times->own_softirq_ns, times->landed_softirq_ns,
                              softirq_ns - times->own_softirq_ns - times->landed_softirq_ns};
    if (!thousandths || parts[2] == softirq_ns)
        return;
    unsigned shares[3];
    share_out(parts, 3, softirq_ns, thousandths, shares);
    for (size_t i = 0; i < 2 + (size_t)(shares[2] > 0); i++)
        add_below(row, "%s%s %s", i ? ", " : "  softirq: ", percent_cell(shares[i]).text, names[i]);
}

static void add_thread(struct grid *grid, const struct page *page, const struct offcpu_budget *times,
                       const bool *is_shown)
{
    unsigned thousandths[OFFCPU_USE_COUNT];
    share_out(times->ns, OFFCPU_USE_COUNT, times->wall_ns, 1000, thousandths);

    struct grid_row *row = grid_add(grid, 0, thread_label(&times->thread).text);
    struct cell *cell = row->cells;
    *cell++ = duration_cell((double)times->wall_ns);
    for (size_t use = 0; use < OFFCPU_USE_COUNT; use++) {
        if (is_shown[use])
            *cell++ = share_cell(times, use, thousandths[use]);
    }
    add_bar(row, page, times);
    add_origins(row, times, thousandths[OFFCPU_USE_SOFTIRQ]);
}

static void print_legend(const struct page *page, const struct offcpu_statement *summary, const bool *is_shown)
{
    for (size_t use = 0; use < OFFCPU_USE_COUNT; use++) {
        if (is_shown[use])
            fprintf(page->out, "  %s%c%s %s", colour(page, uses[use].colour), uses[use].mark, colour(page, PLAIN),
                    uses[use].title);
    }
    fputc('\n', page->out);

    const char *separator = "  No figure of their own, so inside the others:";
    for (unsigned kind = 0; kind < KIND_COUNT; kind++) {
        if (!summary_of_kind(summary, kind).has_time) {
            fprintf(page->out, "%s %ss", separator, offcpu_kind_name(kind));
            separator = ",";
        }
    }
    if (*separator == ',')
        fputc('\n', page->out);
}

bool print_thread_times(struct page *page, const struct offcpu_statement *summary)
{
    size_t count = threads_shown(page, summary->budget_count);
    if (!count)
        return true;

    bool is_shown[OFFCPU_USE_COUNT] = {[OFFCPU_USE_SOFTIRQ] = summary->has_kind[OFFCPU_SOFTIRQ]};
    enum offcpu_method method = OFFCPU_MEASURED;
    for (size_t i = 0; i < count; i++) {
        const struct offcpu_budget *times = &summary->budgets[i];
        unsigned thousandths[OFFCPU_USE_COUNT];
        share_out(times->ns, OFFCPU_USE_COUNT, times->wall_ns, 1000, thousandths);
        for (size_t use = 0; use < OFFCPU_USE_COUNT; use++)
            is_shown[use] |= use == OFFCPU_USE_UNKNOWN ? thousandths[use] > 0 : times->is_known[use];
        method = times->softirq_method > method ? times->softirq_method : method;
    }

    print_title(page, "The busiest threads, %zu of %zu, from %s to %s (%s%s%s%s)", count, summary->budget_count,
                time_cell(summary->start).text, time_cell(summary->end).text,
                method == OFFCPU_MEASURED ? "" : "softirq ", offcpu_method_name(method),
                summary->budgets->is_lower_bound ? ", at least" : "",
                summary_bias(summary, OFFCPU_SOFTIRQ, NULL) == BIAS_INFLATED ? ", inflated" : "");
    const char *titles[OFFCPU_USE_COUNT + 3] = {"Thread", "Wall"};
    for (size_t use = 0, column = 2; use < OFFCPU_USE_COUNT; use++) {
        if (is_shown[use])
            titles[column++] = uses[use].title;
    }
    struct grid grid = {0};
    grid_add_heading(&grid, titles);
    for (size_t i = 0; i < count; i++)
        add_thread(&grid, page, &summary->budgets[i], is_shown);
    bool printed = grid_print(&grid, page);
    print_legend(page, summary, is_shown);
    return printed;
}
