/* Where the busiest threads' time went. */
#include "output/poolpairs.h"
#include "output/sections.h"
#include "output/threadlines.h"

#include <ctype.h>
#include <string.h>

#define BAR_WIDTH 40
/* On the one screen, a thread has a single line. */
#define SHORT_BAR_WIDTH 25
#define SHORT_LABEL_WIDTH 28

static struct cell colour_of(const struct page *page, enum activity part)
{
    return cell_of("%s", colour(page, cell_of("\033[%sm", activity_table[part].report.colour).text));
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

static void add_bar(struct grid_row *row, const struct page *page, const unsigned widths[PART_COUNT])
{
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
    int indent = BAR_WIDTH + (int)strlen("  []");
    if (row->below[strlen(row->below) - 1] != ']')
        grid_add_below(row, "\n%*s", indent, "");
    grid_add_below(row, "  %s: %s %s, %s %s", of->title, percent_cell(shares[0]).text, of->names[0],
                   percent_cell(shares[1]).text, of->names[1]);
    if (shares[2])
        grid_add_below(row, ",\n%*s%s %s", indent + (int)(strlen("  : ") + strlen(of->title)), "",
                       percent_cell(shares[2]).text, of->names[2]);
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
                            {"caused by itself", "by others", "by someone unknown"},
                            {uses->own_softirq_ns, uses->landed_softirq_ns, uses->ns[OFFCPU_USE_SOFTIRQ] - known_ns}},
                        thousandths[ACTIVITY_SOFTIRQ]);
    if (thousandths[ACTIVITY_RUNNING] && details->has_modes) {
        add_subdivision(
            row, &(struct subdivision){"running", {"in program", "in kernel"}, {details->user_ns, details->kernel_ns}},
            thousandths[ACTIVITY_RUNNING]);
        grid_add_below(row, " (+-%.1f)", 100 * (double)details->mode_error_ns / (double)uses->wall_ns);
    }
    if (thousandths[ACTIVITY_RUN_QUEUE] && details->throttled_ns) {
        uint64_t wakeup_ns = details->run_queue_ns - details->contended_ns - details->throttled_ns;
        add_subdivision(row,
                        &(struct subdivision){"queue",
                                              {"CPU quota used up", "CPU busy", "CPU waking up"},
                                              {details->throttled_ns, details->contended_ns, wakeup_ns}},
                        thousandths[ACTIVITY_RUN_QUEUE]);
    }
    const struct blocked_times *blocked = &split->blocked;
    unsigned of_memory = (unsigned)saturating_round(1000 * (double)wall_split_memory_ns(split) / (double)uses->wall_ns);
    if (of_memory)
        add_subdivision(row,
                        &(struct subdivision){"memory",
                                              {"reading pages in", "freeing pages", "blocked"},
                                              {blocked->memory_io_ns, blocked->reclaim_ns, blocked->memory_sleep_ns}},
                        of_memory);
}

static void add_line(struct grid *grid, const struct page *page, const struct thread_line *line, const bool *is_shown)
{
    const struct wall_split *split = &line->split;
    const struct wall_parts parts = wall_parts_of(split);
    unsigned thousandths[PART_COUNT];
    wall_shares(split, thousandths);

    struct grid_row *row = grid_add(grid, 0, thread_line_label(line).text);
    struct cell *cell = row->cells;
    *cell++ = duration_cell((double)split->uses.wall_ns);
    for (size_t part = 0; part < PART_COUNT; part++) {
        if (is_shown[part])
            *cell++ = share_cell(split, part, parts.is_known[part], thousandths[part]);
    }
    unsigned widths[PART_COUNT];
    share_out(parts.ns, PART_COUNT, split->uses.wall_ns, BAR_WIDTH, widths);
    add_bar(row, page, widths);
    add_subdivisions(row, split, thousandths);
}

/* As the title, within a line. */
static struct cell word_of(enum activity part, bool is_sleep_idle)
{
    struct cell word = cell_of("%s", part_title(part, is_sleep_idle));
    if (islower((unsigned char)word.text[1]))
        *word.text = (char)tolower((unsigned char)*word.text);
    return word;
}

static void print_legend(const struct page *page, const bool *is_shown, bool is_sleep_idle)
{
    int column = 0;
    for (enum activity part = 0; part < PART_COUNT; part++) {
        if (!is_shown[part])
            continue;
        const char *meaning = part_meaning(part, is_sleep_idle);
        const char *title = part_title(part, is_sleep_idle);
        const struct cell text = meaning ? cell_of("%s (%s)", title, meaning) : cell_of("%s", title);
        int width = (int)strlen("  = ") + width_of(text.text);
        if (column + width > LINE_WIDTH) {
            fputc('\n', page->out);
            column = 0;
        }
        fprintf(page->out, "  %s%c%s %s", colour_of(page, part).text, activity_table[part].report.mark,
                colour(page, PLAIN), text.text);
        column += width;
    }
    fputc('\n', page->out);
}

static bool print_lines(const struct page *page, const struct array *lines, bool has_softirqs)
{
    bool is_shown[PART_COUNT] = {[ACTIVITY_SOFTIRQ] = has_softirqs};
    bool is_sleep_idle = true;
    ARRAY_FOR_EACH (const struct thread_line, line, lines) {
        is_sleep_idle &= line->split.has_blocked;
        const struct wall_parts parts = wall_parts_of(&line->split);
        unsigned thousandths[PART_COUNT];
        wall_shares(&line->split, thousandths);
        for (size_t part = 0; part < PART_COUNT; part++)
            is_shown[part] |= part == ACTIVITY_UNKNOWN || activity_table[part].wait.is_blocked ? thousandths[part] > 0
                                                                                               : parts.is_known[part];
    }

    const char *titles[PART_COUNT + 3] = {"Thread", "Time"};
    for (size_t part = 0, column = 2; part < PART_COUNT; part++) {
        if (is_shown[part])
            titles[column++] = part_title(part, is_sleep_idle);
    }
    struct grid grid = {0};
    grid_add_heading(&grid, titles);
    ARRAY_FOR_EACH (const struct thread_line, line, lines)
        add_line(&grid, page, line, is_shown);
    bool printed = grid_print(&grid, page);
    print_legend(page, is_shown, is_sleep_idle);
    return printed;
}

static void print_missing_kinds(const struct page *page, const struct summary *summary)
{
    const char *separator = "  Not measured apart, so part of the shares above:";
    for (unsigned kind = 0; kind < KIND_COUNT; kind++) {
        if (!summary->kinds[kind].has_time) {
            fprintf(page->out, "%s %s%ss", separator, kind == OFFCPU_LOCK ? "kernel " : "", offcpu_kind_name(kind));
            separator = ",";
        }
    }
    if (*separator == ',')
        fputc('\n', page->out);
}

static void print_heading(struct page *page, const struct summary *summary, const struct array *lines, bool is_brief)
{
    const struct offcpu_statement *statement = &summary->statement;
    size_t count = 0;
    ARRAY_FOR_EACH (const struct thread_line, line, lines)
        count += line->pool ? line->pool->thread_count : 1;
    const struct cell span = cell_of(", %s to %s", time_cell(statement->start).text, time_cell(statement->end).text);
    const char *hint = is_brief && count < statement->budget_count ? "; --full -E 0 shows all" : "";
    const struct label_text title =
        label_text_of("The busiest threads, %zu of %zu%s (%s)%s", count, statement->budget_count,
                      is_brief ? "" : span.text, thread_lines_method(summary, lines).text, hint);
    print_title(page, "%s", is_brief ? shortened(title.text, LINE_WIDTH).text : title.text);
}

bool print_thread_times(struct page *page, const struct summary *summary)
{
    struct array lines = {0};
    bool printed = thread_lines_list(page, summary, &lines);
    if (printed && lines.count) {
        print_heading(page, summary, &lines, false);
        printed = print_lines(page, &lines, summary->kinds[OFFCPU_SOFTIRQ].has_time);
        print_missing_kinds(page, summary);
    }
    array_deinit(&lines);
    return printed;
}

/* The id or the number of threads tells lines apart, so the name gives way. */
static struct label_text short_label_of(const struct thread_line *line)
{
    const struct label_text label = thread_line_label(line);
    const char *suffix = strrchr(label.text, '(');
    int room = suffix ? SHORT_LABEL_WIDTH - width_of(suffix) - 1 : 0;
    if (width_of(label.text) <= SHORT_LABEL_WIDTH || room < SHORT_LABEL_WIDTH / 4)
        return shortened(label.text, SHORT_LABEL_WIDTH);
    return label_text_of("%s %s", shortened(label.text, room).text, suffix);
}

/* The largest shares that fit. The bar shows the idle one well enough, so it comes last. */
static void add_shares(struct line_text *text, const struct wall_split *split, bool is_sleep_idle, bool *is_shown)
{
    const struct wall_parts parts = wall_parts_of(split);
    unsigned thousandths[PART_COUNT];
    wall_shares(split, thousandths);
    while (text->room >= 0) {
        enum activity best = PART_COUNT;
        unsigned best_rank = 0;
        for (enum activity part = 0; part < PART_COUNT; part++) {
            unsigned rank = thousandths[part] + (thousandths[part] && !activity_table[part].is_idle ? 1000 : 0);
            best = rank > best_rank ? part : best;
            best_rank = rank > best_rank ? rank : best_rank;
        }
        if (best == PART_COUNT)
            return;
        line_append(text, "%s%s %s", *text->text ? ", " : "  ",
                    share_cell(split, best, parts.is_known[best], thousandths[best]).text,
                    word_of(best, is_sleep_idle).text);
        is_shown[best] |= text->room >= 0;
        thousandths[best] = 0;
    }
}

static void print_bars(const struct page *page, const struct array *lines)
{
    bool is_shown[PART_COUNT] = {0};
    bool is_sleep_idle = true;
    int label_width = 0;
    ARRAY_FOR_EACH (const struct thread_line, line, lines) {
        int width = width_of(short_label_of(line).text);
        label_width = width > label_width ? width : label_width;
        is_sleep_idle &= line->split.has_blocked;
    }
    ARRAY_FOR_EACH (const struct thread_line, line, lines) {
        unsigned widths[PART_COUNT];
        share_out(wall_parts_of(&line->split).ns, PART_COUNT, line->split.uses.wall_ns, SHORT_BAR_WIDTH, widths);
        for (size_t part = 0; part < PART_COUNT; part++)
            is_shown[part] |= widths[part] > 0;
        struct grid_row row = {.label = short_label_of(line)};
        add_bar(&row, page, widths);
        struct line_text shares = {.room = LINE_WIDTH - label_width - SHORT_BAR_WIDTH - (int)strlen("  []")};
        add_shares(&shares, &line->split, is_sleep_idle, is_shown);
        fprintf(page->out, "%s%*s%s%s\n", row.label.text, label_width - width_of(row.label.text), "", row.below,
                shares.text);
    }
    print_legend(page, is_shown, is_sleep_idle);
}

bool print_thread_bars(struct page *page, const struct summary *summary, size_t max_rows)
{
    struct page few = *page;
    few.max_threads = max_rows;
    struct array lines = {0};
    bool is_listed = thread_lines_list(&few, summary, &lines);
    if (is_listed && lines.count) {
        print_heading(page, summary, &lines, true);
        print_bars(page, &lines);
    }
    array_deinit(&lines);
    return is_listed;
}

static bool append_side(struct array *lines, const char *side, const struct pool *pool)
{
    return !pool || thread_lines_append(lines, &(struct thread_line){pool->sum, pool, side});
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
