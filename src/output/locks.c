/* The sections about locks: who waited where, and who held them. */
#include "output/sections.h"

#include <inttypes.h>

#define MAX_OWNER_FRAMES 6
#define MAX_SITES 10
#define MAX_LIVE_OWNERS 3
#define NAME_WIDTH 40

static void add_callers(struct grid_row *row, const struct page *page, const struct lock_site *site)
{
    const struct program_caller *programs = site->programs.costliest;
    if (!site->line.text && !programs->function)
        return;
    struct line_text line = {.room = page_width(page)};
    const char *caller = site->line.text ? site->line.text : "?";
    line_append(&line, "    in %.*s", cut_at(caller, NAME_WIDTH), caller);
    for (size_t i = 0; i < MAX_PROGRAM_CALLERS && programs[i].function; i++) {
        double share = (double)programs[i].total_ns / (double)site->line.figures.total_ns;
        line_append(&line, "%s%.*s (%s%.0f%%)", i ? ", " : " < ", cut_at(programs[i].function, NAME_WIDTH),
                    programs[i].function, programs[i].method == OFFCPU_MEASURED ? "" : "~", 100 * share);
    }
    double unknown_share = (double)site->programs.unknown_ns / (double)site->line.figures.total_ns;
    if (programs->function && unknown_share >= 0.01)
        line_append(&line, ", unknown (%.0f%%)", 100 * unknown_share);
    grid_add_below(row, "%s", line.text);
}

static bool print_sites(struct page *page, const struct summary *summary, size_t count, const char *hint)
{
    const struct array *sites = &summary->locks.sites;
    print_title(page, "%s by lock and caller, %zu of %zu (measured%s)%s",
                page->width ? "Lock waits" : "Kernel lock waits", count, sites->count,
                summary->coverage.locks.delayed_lock ? ", disturbed" : "", count < sites->count ? hint : "");
    struct grid grid = {0};
    grid_add_heading(&grid, (const char *const[]){"Lock", "Type", "Count", "Total", "Spinning", "Longest", NULL});
    for (size_t i = 0; i < count; i++) {
        const struct lock_site *site = array_at(sites, i, sizeof(*site));
        const struct offcpu_figures *figures = &site->line.figures;
        struct grid_row *row = grid_add(&grid, 0, site->symbol ? site->symbol : "(no name)");
        row->cells[0] = cell_of("%s", site->line.name);
        row->cells[1] = count_cell(figures->count);
        row->cells[2] = total_cell(figures);
        row->cells[3] = duration_cell((double)figures->spin_ns);
        row->cells[4] = figures->has_durations ? duration_cell((double)figures->max_ns) : cell_of("-");
        if (figures->is_lower_bound)
            add_remark(&row->remark, "at least");
        if (figures->unfinished)
            add_remark(&row->remark, cell_of("%" PRIu64 " open", figures->unfinished).text);
        add_callers(row, page, site);
    }
    return grid_print(&grid, page);
}

bool print_lock_sites(struct page *page, const struct summary *summary)
{
    size_t count = summary->locks.sites.count;
    return !count || summary->statement.grouping != OFFCPU_BY_NAME ||
           print_sites(page, summary, details_shown(page, count, MAX_SITES), "");
}

/* Only BPF knows each lock and its callers. */
bool print_largest_locks(struct page *page, const struct summary *summary, size_t max_rows)
{
    size_t count = summary->locks.sites.count;
    return count ? print_sites(page, summary, at_most(count, max_rows), "; --full shows more")
                 : print_largest_rows(page, summary, OFFCPU_LOCK, max_rows);
}

void add_program_callers(struct grid *grid, const struct summary *summary, const struct offcpu_line *line)
{
    const struct program_caller *program = lock_site_list_programs(&summary->locks, line);
    for (size_t i = 0; program && i < MAX_PROGRAM_CALLERS && program[i].function; i++) {
        struct grid_row *row = grid_add(grid, 4, label_text_of("from %s", program[i].function).text);
        row->cells[0] = cell_of(" ");
        row->cells[1] = total_cell(&(struct offcpu_figures){program[i].method, .total_ns = program[i].total_ns,
                                                            .error_ns = program[i].error_ns});
        if (program[i].method != OFFCPU_MEASURED)
            row->remark = method_cell(program[i].method, program[i].error_ns, program[i].total_ns);
    }
}

static void add_frames(struct grid *grid, const char *stack)
{
    struct text rest = text_of(stack ? stack : "");
    for (size_t count = 0; text_length(rest) && count < MAX_OWNER_FRAMES; count++) {
        const struct text function = take_innermost(&rest);
        grid_add(grid, 4, label_text_of("%.*s", (int)text_length(function), function.at).text);
    }
}

static void add_frames_in_line(struct grid_row *row, const struct page *page, const char *stack)
{
    struct line_text line = {.room = page_width(page)};
    for (struct text rest = text_of(stack ? stack : ""); text_length(rest);) {
        const struct text function = take_innermost(&rest);
        line_append(&line, "%s%.*s", *line.text ? " < " : "    in ", (int)text_length(function), function.at);
    }
    grid_add_below(row, "%s", line.text);
}

bool print_owners(struct page *page, const struct summary *summary)
{
    const struct offcpu_statement *statement = &summary->statement;
    if (!statement->owner_count)
        return true;
    size_t count = details_shown(page, statement->owner_count, page->width ? MAX_LIVE_OWNERS : page->max_threads);
    print_title(page, "Who %s the locks that were waited for, %zu of %zu stacks",
                summary->coverage.locks.is_counted ? "held" : "released", count, statement->owner_count);
    struct grid grid = {0};
    grid_add_heading(&grid, (const char *const[]){"Owner", "Type", "Waits", "Total", "Longest", NULL});
    for (size_t i = 0; i < count; i++) {
        const struct offcpu_line *owner = &statement->owners[i];
        struct grid_row *row =
            grid_add(&grid, 0, owner->has_key ? thread_label(&owner->thread).text : "(not recorded)");
        row->cells[0] = cell_of("%s", owner->name);
        row->cells[1] = count_cell(owner->figures.count);
        row->cells[2] = duration_cell((double)owner->figures.total_ns);
        row->cells[3] = owner->figures.has_durations ? duration_cell((double)owner->figures.max_ns) : cell_of("-");
        if (page->width)
            add_frames_in_line(row, page, owner->text);
        else
            add_frames(&grid, owner->text);
    }
    return grid_print(&grid, page);
}

void print_disturbance(struct page *page, const struct summary *summary)
{
    const struct lock_coverage *locks = &summary->coverage.locks;
    if (locks->delayed_lock)
        print_title(page, "Disturbed by -J: %.*s was held %s longer, %" PRIu64 " times",
                    cut_at(locks->delayed_lock, NAME_WIDTH), locks->delayed_lock,
                    rough_duration_cell((double)locks->delay_ns).text, locks->delay_count);
}
