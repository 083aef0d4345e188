/* The sections about locks: who waited where, and who held them. */
#include "output/sections.h"

#include "base/saturate.h"

#include <inttypes.h>

#define MAX_OWNER_FRAMES 6
#define MAX_SITES 10
#define MAX_LIVE_OWNERS 3
#define NAME_WIDTH 40
#define SPINLOCKS_LACK_OWNERS "A spinlock or an rwlock never has a known owner.\n"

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

static struct grid_row *add_lock(struct grid *grid, const char *name, const char *type,
                                 const struct offcpu_figures *figures)
{
    struct grid_row *row = grid_add(grid, 0, name);
    row->cells[0] = cell_of("%s", type);
    row->cells[1] = count_cell(figures->count);
    row->cells[2] = total_cell(figures);
    row->cells[3] = duration_cell((double)figures->spin_ns);
    row->cells[4] = figures->has_durations ? duration_cell((double)figures->max_ns) : cell_of("-");
    if (figures->is_lower_bound)
        add_remark(&row->remark, "at least");
    if (figures->unfinished)
        add_remark(&row->remark, cell_of("%" PRIu64 " open", figures->unfinished).text);
    return row;
}

static bool print_sites(struct page *page, const struct summary *summary, size_t count, const char *hint)
{
    const struct array *sites = &summary->locks.sites;
    print_title(page, "%s by lock and caller, %zu of %zu (measured%s)%s",
                page->width ? "Lock waits" : "Kernel lock waits", count, sites->count,
                summary->coverage.locks.delayed_lock ? ", disturbed" : "", count < sites->count ? hint : "");
    struct grid grid = {0};
    grid_add_heading(&grid, (const char *const[]){"Lock", "Type", "Count", "Total", "Spinning", "Longest", NULL});
    bool has_scaled = false;
    for (size_t i = 0; i < count; i++) {
        const struct lock_site *site = array_at(sites, i, sizeof(*site));
        struct grid_row *row =
            add_lock(&grid, site->symbol ? site->symbol : "(no name)", site->line.name, &site->line.figures);
        add_callers(row, page, site);
        has_scaled |= strstr(row->below, "(~") != NULL;
    }
    bool printed = grid_print(&grid, page);
    if (has_scaled && page->is_full)
        fputs("  ~: this share of the program's functions is scaled from the waits that have a stack\n", page->out);
    return printed;
}

struct lock_total {
    struct lock_key {
        const char *symbol;
        const char *type;
    } key;
    struct offcpu_figures figures;
    size_t site_count;
};

static int compare_totals(const void *first_total, const void *second_total)
{
    const struct lock_total *first = first_total;
    const struct lock_total *second = second_total;
    int order = COMPARE(second->figures.total_ns, first->figures.total_ns);
    order = order ? order : compare_texts(first->key.symbol, second->key.symbol);
    return order ? order : compare_texts(first->key.type, second->key.type);
}

static bool add_up_locks(const struct array *sites, struct array *totals)
{
    struct table by_lock = {0};
    bool is_whole = true;
    ARRAY_FOR_EACH (const struct lock_site, site, sites) {
        const struct offcpu_figures *figures = &site->line.figures;
        struct lock_total *total =
            TABLE_OBTAIN(&by_lock, struct lock_total, &(struct lock_key){site->symbol, site->line.name});
        if (!(is_whole = total))
            break;
        total->site_count++;
        saturating_add(&total->figures.count, figures->count);
        saturating_add(&total->figures.total_ns, figures->total_ns);
        saturating_add(&total->figures.spin_ns, figures->spin_ns);
        total->figures.max_ns = at_least(total->figures.max_ns, figures->max_ns);
        total->figures.has_durations |= figures->has_durations;
        total->figures.is_lower_bound |= figures->is_lower_bound;
        total->figures.method = figures->method;
    }
    TABLE_FOR_EACH (const struct lock_total, total, &by_lock) {
        struct lock_total *listed = array_append(totals, sizeof(*listed));
        is_whole &= listed != NULL;
        if (listed)
            *listed = *total;
    }
    table_deinit(&by_lock);
    array_sort(totals, sizeof(struct lock_total), compare_totals);
    return is_whole;
}

bool print_lock_totals(struct page *page, const struct summary *summary)
{
    struct array totals = {0};
    struct grid grid = {.out_of_memory = !add_up_locks(&summary->locks.sites, &totals)};
    size_t count = details_shown(page, totals.count, MAX_SITES);
    /* Otherwise the next table has the same rows. */
    if (totals.count < summary->locks.sites.count && summary->statement.grouping == OFFCPU_BY_NAME) {
        print_title(page, "Kernel lock waits by lock, %zu of %zu (measured%s)", count, totals.count,
                    summary->coverage.locks.delayed_lock ? ", disturbed" : "");
        grid_add_heading(
            &grid, (const char *const[]){"Lock", "Type", "Count", "Total", "Spinning", "Longest", "Callers", NULL});
        for (size_t i = 0; i < count; i++) {
            const struct lock_total *total = array_at(&totals, i, sizeof(*total));
            add_lock(&grid, total->key.symbol ? total->key.symbol : "(all without a name)", total->key.type,
                     &total->figures)
                ->cells[5] = count_cell(total->site_count);
        }
    }
    array_deinit(&totals);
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
    if (!statement->owner_count) {
        if (page->blocks && summary->locks.sites.count)
            fputs("No owner of these locks is known. " SPINLOCKS_LACK_OWNERS, page->out);
        return true;
    }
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
        if (page->width || page->blocks)
            add_frames_in_line(row, page, owner->text);
        else
            add_frames(&grid, owner->text);
    }
    bool printed = grid_print(&grid, page);
    if (!page->width && summary->coverage.locks.is_counted)
        fputs("  These are of all locks that can sleep, together. " SPINLOCKS_LACK_OWNERS, page->out);
    return printed;
}

void print_disturbance(struct page *page, const struct summary *summary)
{
    const struct lock_coverage *locks = &summary->coverage.locks;
    if (locks->delayed_lock)
        print_title(page, "Disturbed by -J: %.*s was held %s longer, %" PRIu64 " times",
                    cut_at(locks->delayed_lock, NAME_WIDTH), locks->delayed_lock,
                    rough_duration_cell((double)locks->delay_ns).text, locks->delay_count);
}
