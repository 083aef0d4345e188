/* Where the busiest threads' time went. */
#include "output/poolpairs.h"
#include "output/sections.h"

#include <string.h>

#define BAR_WIDTH 40

static struct cell colour_of(const struct page *page, enum activity part)
{
    return cell_of("%s", colour(page, cell_of("\033[%sm", activity_table[part].report.colour).text));
}

struct line {
    struct wall_split split;
    const struct pool *pool; /* NULL for one thread */
    const char *side;        /* of a comparison, or NULL */
};

static struct label_text label_of(const struct line *line)
{
    struct label_text label = line->pool ? pool_label(line->pool) : thread_label(&line->split.uses.thread);
    return line->side ? label_text_of("%-7s%s", line->side, label.text) : label;
}

/* By largest remainder, so that the shares add up to the whole. */
static void share_out(const uint64_t *parts, size_t count, uint64_t sum, unsigned whole, unsigned *shares)
{
    double remainders[PART_COUNT];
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

void wall_shares(const struct wall_split *split, unsigned thousandths[PART_COUNT])
{
    share_out(wall_parts_of(split).ns, PART_COUNT, split->uses.wall_ns, 1000, thousandths);
}

static struct cell percent_cell(unsigned thousandths)
{
    return cell_of("%u.%u%%", thousandths / 10, thousandths % 10);
}

static struct cell share_cell(const struct wall_split *split, enum activity part, bool is_known, unsigned thousandths)
{
    if (!is_known)
        return cell_of("?");
    if (part == ACTIVITY_RUN_QUEUE && wall_split_lacks_wakeups(split))
        return cell_of(">=%s", percent_cell(thousandths).text);
    uint64_t error_ns = part == ACTIVITY_MUTEX ? wall_split_blocked_error_ns(split) : 0;
    if (error_ns > split->uses.wall_ns / 2000)
        return cell_of("%s +-%.1f", percent_cell(thousandths).text,
                       100 * (double)error_ns / (double)split->uses.wall_ns);
    if (part != ACTIVITY_SOFTIRQ || split->uses.softirq_method == OFFCPU_MEASURED)
        return percent_cell(thousandths);
    return cell_of("%s +-%.1f", percent_cell(thousandths).text,
                   100 * (double)split->uses.softirq_error_ns / (double)split->uses.wall_ns);
}

static void add_bar(struct grid_row *row, const struct page *page, const struct wall_parts *parts, uint64_t wall_ns)
{
    unsigned widths[PART_COUNT];
    share_out(parts->ns, PART_COUNT, wall_ns, BAR_WIDTH, widths);
    grid_add_below(row, "  [");
    for (size_t part = 0; part < PART_COUNT; part++) {
        for (unsigned i = 0; i < widths[part]; i++)
            grid_add_below(row, "%s%c", i ? "" : colour_of(page, part).text, activity_table[part].report.mark);
    }
    grid_add_below(row, "%s]", colour(page, PLAIN));
}

/* What splits one of the shares further. The last of the three is shown only if it is more than 0. */
struct subdivision {
    const char *title;
    const char *names[3];
    uint64_t ns[3];
};

static void add_subdivision(struct grid_row *row, const struct subdivision *of, unsigned thousandths)
{
    unsigned shares[3];
    share_out(of->ns, 3, of->ns[0] + of->ns[1] + of->ns[2], thousandths, shares);
    if (row->below[strlen(row->below) - 1] != ']')
        grid_add_below(row, "\n%*s", BAR_WIDTH + (int)strlen("  []"), "");
    grid_add_below(row, "  %s:", of->title);
    for (size_t i = 0; i < 2 + (size_t)(shares[2] > 0); i++)
        grid_add_below(row, "%s %s %s", i ? "," : "", percent_cell(shares[i]).text, of->names[i]);
}

static void add_subdivisions(struct grid_row *row, const struct wall_split *split, const unsigned *thousandths)
{
    const struct offcpu_budget *uses = &split->uses;
    const struct offcpu_budget_details *details = &split->details;
    uint64_t known_ns = uses->own_softirq_ns + uses->landed_softirq_ns;
    if (thousandths[ACTIVITY_SOFTIRQ] && known_ns)
        add_subdivision(row,
                        &(struct subdivision){
                            "softirq",
                            {"own calls", "landed", "unknown"},
                            {uses->own_softirq_ns, uses->landed_softirq_ns, uses->ns[OFFCPU_USE_SOFTIRQ] - known_ns}},
                        thousandths[ACTIVITY_SOFTIRQ]);
    if (thousandths[ACTIVITY_RUNNING] && details->has_modes) {
        add_subdivision(row,
                        &(struct subdivision){"running", {"user", "kernel"}, {details->user_ns, details->kernel_ns}},
                        thousandths[ACTIVITY_RUNNING]);
        grid_add_below(row, " (+-%.1f)", 100 * (double)details->mode_error_ns / (double)uses->wall_ns);
    }
    if (thousandths[ACTIVITY_RUN_QUEUE] && details->throttled_ns) {
        uint64_t wakeup_ns = details->run_queue_ns - details->contended_ns - details->throttled_ns;
        add_subdivision(row,
                        &(struct subdivision){"queue",
                                              {"quota", "busy CPU", "idle CPU"},
                                              {details->throttled_ns, details->contended_ns, wakeup_ns}},
                        thousandths[ACTIVITY_RUN_QUEUE]);
    }
    const struct blocked_times *blocked = &split->blocked;
    unsigned of_memory = (unsigned)saturating_round(1000 * (double)wall_split_memory_ns(split) / (double)uses->wall_ns);
    if (of_memory)
        add_subdivision(row,
                        &(struct subdivision){"memory",
                                              {"I/O", "running", "blocked"},
                                              {blocked->memory_io_ns, blocked->reclaim_ns, blocked->memory_sleep_ns}},
                        of_memory);
}

static void add_line(struct grid *grid, const struct page *page, const struct line *line, const bool *is_shown)
{
    const struct wall_split *split = &line->split;
    const struct wall_parts parts = wall_parts_of(split);
    unsigned thousandths[PART_COUNT];
    wall_shares(split, thousandths);

    struct grid_row *row = grid_add(grid, 0, label_of(line).text);
    struct cell *cell = row->cells;
    *cell++ = duration_cell((double)split->uses.wall_ns);
    for (size_t part = 0; part < PART_COUNT; part++) {
        if (is_shown[part])
            *cell++ = share_cell(split, part, parts.is_known[part], thousandths[part]);
    }
    add_bar(row, page, &parts, split->uses.wall_ns);
    add_subdivisions(row, split, thousandths);
}

static const char *title_of(enum activity part, bool is_sleep_idle)
{
    return part == ACTIVITY_SLEEP && is_sleep_idle ? "Idle" : activity_table[part].report.title;
}

static bool print_lines(const struct page *page, const struct array *lines, bool has_softirqs)
{
    bool is_shown[PART_COUNT] = {[ACTIVITY_SOFTIRQ] = has_softirqs};
    bool is_sleep_idle = true;
    ARRAY_FOR_EACH (const struct line, line, lines) {
        is_sleep_idle &= line->split.has_blocked;
        const struct wall_parts parts = wall_parts_of(&line->split);
        unsigned thousandths[PART_COUNT];
        wall_shares(&line->split, thousandths);
        for (size_t part = 0; part < PART_COUNT; part++)
            is_shown[part] |= part == ACTIVITY_UNKNOWN || activity_table[part].wait.is_blocked ? thousandths[part] > 0
                                                                                               : parts.is_known[part];
    }

    const char *titles[PART_COUNT + 3] = {"Thread", "Wall"};
    for (size_t part = 0, column = 2; part < PART_COUNT; part++) {
        if (is_shown[part])
            titles[column++] = title_of(part, is_sleep_idle);
    }
    struct grid grid = {0};
    grid_add_heading(&grid, titles);
    ARRAY_FOR_EACH (const struct line, line, lines)
        add_line(&grid, page, line, is_shown);
    bool printed = grid_print(&grid, page);

    for (size_t part = 0; part < PART_COUNT; part++) {
        if (is_shown[part])
            fprintf(page->out, "  %s%c%s %s", colour_of(page, part).text, activity_table[part].report.mark,
                    colour(page, PLAIN), title_of(part, is_sleep_idle));
    }
    fputc('\n', page->out);
    return printed;
}

static void print_missing_kinds(const struct page *page, const struct summary *summary)
{
    const char *separator = "  No figure of their own, so inside the others:";
    for (unsigned kind = 0; kind < KIND_COUNT; kind++) {
        if (!summary->kinds[kind].has_time) {
            fprintf(page->out, "%s %s%ss", separator, kind == OFFCPU_LOCK ? "kernel " : "", offcpu_kind_name(kind));
            separator = ",";
        }
    }
    if (*separator == ',')
        fputc('\n', page->out);
}

static bool append_line(struct array *lines, const struct line *line)
{
    struct line *added = array_append(lines, sizeof(*added));
    if (added)
        *added = *line;
    return added;
}

/* A thread or its pool, before the lines are chosen. */
struct candidate {
    uint64_t active_ns;
    int32_t tid;
    uint32_t thread_index;
};

/* NULL if the thread has a line of its own. */
static const struct pool *shown_pool(const struct page *page, const struct summary *summary,
                                     const struct wall_split *split)
{
    const struct pool *pool = pools_find(&summary->pools, split->thread);
    return page->groups_pools && pool->thread_count >= SMALLEST_GROUPED_POOL ? pool : NULL;
}

static int compare_candidates(const void *first_candidate, const void *second_candidate)
{
    const struct candidate *first = first_candidate;
    const struct candidate *second = second_candidate;
    int order = COMPARE(second->active_ns, first->active_ns);
    return order ? order : COMPARE(first->tid, second->tid);
}

/* The most active first. */
static bool list_candidates(const struct page *page, const struct summary *summary, struct array *candidates)
{
    for (size_t i = 0; i < summary->threads.count; i++) {
        const struct wall_split split = summary_split(summary, i);
        const struct pool *pool = shown_pool(page, summary, &split);
        if (pool && pool->sum.thread != split.thread)
            continue;
        struct candidate *candidate = array_append(candidates, sizeof(*candidate));
        if (!candidate)
            return false;
        *candidate =
            (struct candidate){wall_split_active_ns(pool ? &pool->sum : &split), split.uses.thread.tid, (uint32_t)i};
    }
    array_sort(candidates, sizeof(struct candidate), compare_candidates);
    return true;
}

static bool list_lines(const struct page *page, const struct summary *summary, struct array *lines)
{
    struct array candidates = {0};
    bool is_listed = list_candidates(page, summary, &candidates);
    const struct candidate *items = candidates.items;
    for (size_t i = 0; is_listed && i < threads_shown(page, candidates.count); i++) {
        /* Those that only slept would fill the table, and say nothing. */
        if (page->max_threads && !items[i].active_ns && items->active_ns)
            break;
        const struct wall_split split = summary_split(summary, items[i].thread_index);
        const struct pool *pool = shown_pool(page, summary, &split);
        is_listed = append_line(lines, &(struct line){pool ? pool->sum : split, pool, NULL});
    }
    array_deinit(&candidates);
    return is_listed;
}

static void print_heading(struct page *page, const struct summary *summary, const struct array *lines)
{
    const struct offcpu_statement *statement = &summary->statement;
    enum offcpu_method method = OFFCPU_MEASURED;
    size_t count = 0;
    bool is_lower_bound = false;
    ARRAY_FOR_EACH (const struct line, line, lines) {
        method = line->split.uses.softirq_method > method ? line->split.uses.softirq_method : method;
        count += line->pool ? line->pool->thread_count : 1;
        is_lower_bound |= line->split.uses.is_lower_bound;
    }
    enum bias bias = summary_bias(summary, OFFCPU_SOFTIRQ, NULL);
    print_title(page, "The busiest threads, %zu of %zu, from %s to %s (%s%s%s%s)", count, statement->budget_count,
                time_cell(statement->start).text, time_cell(statement->end).text,
                method == OFFCPU_MEASURED ? "" : "softirq ", offcpu_method_name(method),
                is_lower_bound ? ", at least" : "",
                bias == BIAS_INFLATED ? ", inflated"
                : bias == BIAS_HOOKS  ? ", with hooks"
                                      : "");
}

bool print_thread_times(struct page *page, const struct summary *summary)
{
    struct array lines = {0};
    bool printed = list_lines(page, summary, &lines);
    if (printed && lines.count) {
        print_heading(page, summary, &lines);
        printed = print_lines(page, &lines, summary->kinds[OFFCPU_SOFTIRQ].has_time);
        print_missing_kinds(page, summary);
    }
    array_deinit(&lines);
    return printed;
}

static bool append_side(struct array *lines, const char *side, const struct pool *pool)
{
    return !pool || append_line(lines, &(struct line){pool->sum, pool, side});
}

bool print_pool_changes(struct page *page, const struct comparison *comparison)
{
    struct array pairs = {0};
    struct array lines = {0};
    bool printed = pair_pools(comparison, &pairs);
    size_t count = threads_shown(page, pairs.count);
    while (page->max_threads && count > 1 &&
           !pool_pair_active_ns(array_at(&pairs, count - 1, sizeof(struct pool_pair))))
        count--;
    for (size_t i = 0; printed && i < count; i++) {
        const struct pool_pair *pair = array_at(&pairs, i, sizeof(*pair));
        printed = append_side(&lines, "before", pair->before) && append_side(&lines, "after", pair->after);
    }
    if (printed && count) {
        print_title(page, "The wall time of the busiest threads by name, %zu of %zu", count, pairs.count);
        printed = print_lines(page, &lines, false);
    }
    array_deinit(&pairs);
    array_deinit(&lines);
    return printed;
}
