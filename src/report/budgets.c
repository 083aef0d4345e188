#include "report/budgets.h"

#include "report/grid.h"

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

static struct cell share_cell(const struct offcpu_budget *budget, enum offcpu_use use, unsigned thousandths)
{
    if (!budget->is_known[use])
        return cell_of("?");
    if (use != OFFCPU_USE_SOFTIRQ || budget->softirq_method == OFFCPU_MEASURED)
        return percent_cell(thousandths);
    return cell_of("%s +-%.1f", percent_cell(thousandths).text,
                   100 * (double)budget->softirq_error_ns / (double)budget->wall_ns);
}

__attribute__((format(printf, 2, 3))) static void add_below(struct grid_row *row, const char *format, ...)
{
    size_t length = strlen(row->below);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(row->below + length, sizeof(row->below) - length, format, arguments);
    va_end(arguments);
}

static void add_bar(struct grid_row *row, const struct page *page, const struct offcpu_budget *budget)
{
    unsigned widths[OFFCPU_USE_COUNT];
    share_out(budget->ns, OFFCPU_USE_COUNT, budget->wall_ns, BAR_WIDTH, widths);
    add_below(row, "  [");
    for (size_t use = 0; use < OFFCPU_USE_COUNT; use++) {
        for (unsigned i = 0; i < widths[use]; i++)
            add_below(row, "%s%c", colour(page, i ? "" : uses[use].colour), uses[use].mark);
    }
    add_below(row, "%s]", colour(page, PLAIN));
}

static void add_origins(struct grid_row *row, const struct offcpu_budget *budget, unsigned thousandths)
{
    static const char *const names[] = {"own calls", "landed", "unknown"};
    uint64_t softirq_ns = budget->ns[OFFCPU_USE_SOFTIRQ];
    const uint64_t parts[] = {budget->own_softirq_ns, budget->landed_softirq_ns,
                              softirq_ns - budget->own_softirq_ns - budget->landed_softirq_ns};
    if (!thousandths || parts[2] == softirq_ns)
        return;
    unsigned shares[3];
    share_out(parts, 3, softirq_ns, thousandths, shares);
    for (size_t i = 0; i < 2 + (size_t)(shares[2] > 0); i++)
        add_below(row, "%s%s %s", i ? ", " : "  softirq: ", percent_cell(shares[i]).text, names[i]);
}

static void add_budget(struct grid *grid, const struct page *page, const struct offcpu_budget *budget,
                       const bool *is_shown)
{
    unsigned thousandths[OFFCPU_USE_COUNT];
    share_out(budget->ns, OFFCPU_USE_COUNT, budget->wall_ns, 1000, thousandths);

    struct grid_row *row = grid_add(grid, 0, thread_label(&budget->thread).text);
    struct cell *cell = row->cells;
    *cell++ = duration_cell((double)budget->wall_ns);
    for (size_t use = 0; use < OFFCPU_USE_COUNT; use++) {
        if (is_shown[use])
            *cell++ = share_cell(budget, use, thousandths[use]);
    }
    add_bar(row, page, budget);
    add_origins(row, budget, thousandths[OFFCPU_USE_SOFTIRQ]);
}

static void print_legend(const struct page *page, const struct offcpu_statement *statement, const bool *is_shown)
{
    for (size_t use = 0; use < OFFCPU_USE_COUNT; use++) {
        if (is_shown[use])
            fprintf(page->out, "  %s%c%s %s", colour(page, uses[use].colour), uses[use].mark, colour(page, PLAIN),
                    uses[use].title);
    }
    fputc('\n', page->out);

    const char *separator = "  No figure of their own, so inside the others:";
    for (enum offcpu_kind kind = 0; kind < OFFCPU_KIND_COUNT; kind++) {
        if (!statement->has_kind[kind]) {
            fprintf(page->out, "%s %ss", separator, offcpu_kind_name(kind));
            separator = ",";
        }
    }
    if (*separator == ',')
        fputc('\n', page->out);
}

bool print_budgets(struct page *page, const struct offcpu_statement *statement)
{
    size_t count = threads_shown(page, statement->budget_count);
    if (!count)
        return true;

    bool is_shown[OFFCPU_USE_COUNT] = {[OFFCPU_USE_SOFTIRQ] = statement->has_kind[OFFCPU_SOFTIRQ]};
    enum offcpu_method method = OFFCPU_MEASURED;
    for (size_t i = 0; i < count; i++) {
        const struct offcpu_budget *budget = &statement->budgets[i];
        unsigned thousandths[OFFCPU_USE_COUNT];
        share_out(budget->ns, OFFCPU_USE_COUNT, budget->wall_ns, 1000, thousandths);
        for (size_t use = 0; use < OFFCPU_USE_COUNT; use++)
            is_shown[use] |= use == OFFCPU_USE_UNKNOWN ? thousandths[use] > 0 : budget->is_known[use];
        method = budget->softirq_method > method ? budget->softirq_method : method;
    }

    print_title(page, "The busiest threads, %zu of %zu, from %s to %s (%s%s%s)", count, statement->budget_count,
                time_cell(statement->start).text, time_cell(statement->end).text,
                method == OFFCPU_MEASURED ? "" : "softirq ", offcpu_method_name(method),
                statement->budgets->is_lower_bound ? ", at least" : "");
    const char *titles[OFFCPU_USE_COUNT + 3] = {"Thread", "Wall"};
    for (size_t use = 0, column = 2; use < OFFCPU_USE_COUNT; use++) {
        if (is_shown[use])
            titles[column++] = uses[use].title;
    }
    struct grid grid = {0};
    grid_add_heading(&grid, titles);
    for (size_t i = 0; i < count; i++)
        add_budget(&grid, page, &statement->budgets[i], is_shown);
    bool printed = grid_print(&grid, page);
    print_legend(page, statement, is_shown);
    return printed;
}
