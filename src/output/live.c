#include "output/live.h"

#include "output/requests.h"
#include "output/sections.h"
#include "output/sentences.h"

#include <inttypes.h>
#include <string.h>

/* An incident's start and length, with the gaps around them. */
#define INCIDENT_TIMES_WIDTH 25
#define SHORTEST_CAUSE 20
#define USUAL_ROWS 8
#define MIN_ROWS_FOR_OWNERS 3

/* The CPU, its total and the targets' part take this much, and each vector the second. */
#define CPU_COLUMNS_WIDTH 26
#define VECTOR_COLUMN_WIDTH 10

static void add_group(struct grid *grid, const struct thread_groups *groups, const struct thread_group *group,
                      const bool *is_shown)
{
    unsigned thousandths[PART_COUNT];
    wall_shares(&group->sum, thousandths);
    const struct wall_parts known = wall_parts_of(&group->sum);
    struct cell *cell = grid_add(grid, 0, group->name ? group->name : "?")->cells;
    *cell++ = count_cell(groups->grouping == GROUP_CGROUPS ? group->thread_count : (uint64_t)group->id);
    *cell++ = rough_duration_cell((double)group->sum.uses.wall_ns);
    for (size_t part = 0; part < PART_COUNT; part++) {
        if (is_shown[part])
            *cell++ =
                known.is_known[part] ? cell_of("%u.%u", thousandths[part] / 10, thousandths[part] % 10) : cell_of("?");
    }
}

static bool print_groups(struct page *page, const struct live_view *view)
{
    static const struct {
        const char *plural;
        const char *name;
        const char *number;
    } keys[GROUPING_COUNT] = {
        {"threads", "Thread", "TID"}, {"processes", "Process", "PID"}, {"cgroups", "Cgroup", "Threads"}};
    const struct thread_groups *groups = &view->groups;
    const struct thread_group *items = groups->items.items;
    const struct summary *summary = view->summary;
    size_t count = threads_shown(page, groups->items.count);
    bool is_lower_bound = false;
    bool is_shown[PART_COUNT];
    for (enum activity part = 0; part < PART_COUNT; part++)
        is_shown[part] = live_view_has_column(view, part);
    for (size_t i = 0; i < count; i++) {
        is_shown[ACTIVITY_UNKNOWN] |= items[i].sum.uses.ns[OFFCPU_USE_UNKNOWN] > items[i].sum.uses.wall_ns / 2000;
        is_lower_bound |= items[i].sum.uses.is_lower_bound;
    }
    print_title(page, "%sZ  %zu of %zu %s by %s time, in %% of wall%s",
                clock_cell(summary->statement.end + summary->coverage.wall_clock_offset, 0).text, count,
                groups->items.count, keys[groups->grouping].plural,
                groups->order == BY_ACTIVE_TIME ? "active" : activity_table[groups->order].live.name,
                is_lower_bound ? " (at least)" : "");

    const char *titles[PART_COUNT + 4] = {keys[groups->grouping].name, keys[groups->grouping].number, "Wall"};
    const char *above[PART_COUNT + 4] = {"", " ", " "};
    for (size_t part = 0, column = 3; part < PART_COUNT; part++) {
        if (!is_shown[part])
            continue;
        above[column] = part == ACTIVITY_LOCK_SPIN || part == ACTIVITY_LOCK_WAIT ? "kernel" : " ";
        titles[column++] = activity_table[part].live.title;
    }
    struct grid grid = {0};
    if (is_shown[ACTIVITY_LOCK_SPIN])
        grid_add_heading(&grid, above);
    grid_add_heading(&grid, titles);
    for (size_t i = 0; i < count; i++)
        add_group(&grid, groups, &items[i], is_shown);
    return grid_print(&grid, page);
}

/* The largest vectors that fit. Returns their number. */
static size_t choose_vectors(const struct page *page, const struct machine_figures *total,
                             size_t vectors[NAMED_VECTORS])
{
    size_t count = 0;
    for (size_t vector = 0; vector < NAMED_VECTORS; vector++) {
        if (!total->vectors[vector].ns)
            continue;
        size_t slot = count++;
        for (; slot && total->vectors[vectors[slot - 1]].ns < total->vectors[vector].ns; slot--)
            vectors[slot] = vectors[slot - 1];
        vectors[slot] = vector;
    }
    return at_most(count, saturating_difference((uint64_t)page->width, CPU_COLUMNS_WIDTH) / VECTOR_COLUMN_WIDTH);
}

static void add_cpu(struct grid *grid, const char *label, const struct machine_figures *cpu, const size_t *vectors,
                    size_t vector_count)
{
    struct cell *cell = grid_add(grid, 0, label)->cells;
    *cell++ = rough_duration_cell((double)cpu->softirq_ns);
    *cell++ = rough_duration_cell((double)cpu->paid_ns);
    for (size_t i = 0; i < vector_count; i++)
        *cell++ = rough_duration_cell((double)cpu->vectors[vectors[i]].ns);
}

static bool print_cpus(struct page *page, const struct summary *summary)
{
    const struct machine_summary *machine = &summary->machine;
    size_t count = details_shown(page, machine->cpus.count, USUAL_ROWS);
    size_t vectors[NAMED_VECTORS];
    size_t vector_count = choose_vectors(page, &machine->total, vectors);
    print_title(page, "The machine's softirq time in these %.2f s%s%s",
                (double)(summary->statement.end - summary->statement.start) / 1e9,
                machine->is_lower_bound ? " (at least)" : "",
                count < machine->cpus.count ? cell_of(" (%zu of %zu CPUs)", count, machine->cpus.count).text : "");
    const char *titles[NAMED_VECTORS + 4] = {"CPU", "Total", "Targets"};
    for (size_t i = 0; i < vector_count; i++)
        titles[3 + i] = vector_name(vectors[i]);
    struct grid grid = {0};
    grid_add_heading(&grid, titles);
    ARRAY_FOR_EACH (const struct machine_figures, cpu, &machine->cpus) {
        if (is_among_busiest(cpu, &machine->cpus, count))
            add_cpu(&grid, count_cell(cpu->cpu).text, cpu, vectors, vector_count);
    }
    if (machine->cpus.count > 1)
        add_cpu(&grid, "all", &machine->total, vectors, vector_count);
    return grid_print(&grid, page);
}

static bool print_slow_lines(struct page *page, const struct live_view *view)
{
    if (!view->slow_lines.count)
        return true;
    print_title(page, "The latest slow intervals");
    struct grid grid = {0};
    grid_add_heading(&grid, (const char *const[]){"Thread", "Start", "Length", NULL});
    size_t count = details_shown(page, view->slow_lines.count, USUAL_ROWS);
    /* On a screen, a lock's two lines need the room. */
    if (page->detail_rows && view->summary->locks.sites.count)
        count = (count + 1) / 2;
    for (size_t i = 0; i < count; i++) {
        const struct slow_line *line = array_at(&view->slow_lines, i, sizeof(*line));
        struct grid_row *row = grid_add(&grid, 0, line->thread.text);
        row->cells[0] = clock_cell(line->wall_time_ns, 3);
        row->cells[1] = duration_cell((double)line->ns);
        row->remark = line->what;
        if (line->is_unfinished)
            add_remark(&row->remark, "open");
        if (*line->cause.text)
            add_remark(&row->remark, line->cause.text);
    }
    return grid_print(&grid, page);
}

static bool print_incident_lines(struct page *page, const struct live_view *view)
{
    if (!view->incident_lines.count)
        return true;
    print_title(page, "The latest incidents");
    struct grid grid = {0};
    grid_add_heading(&grid, (const char *const[]){"Requests", "Start", "Length", NULL});
    size_t count = details_shown(page, view->incident_lines.count, USUAL_ROWS);
    /* The grid would cut the subjects to make room for a long cause. */
    int room = page_width(page) - INCIDENT_TIMES_WIDTH;
    for (size_t i = 0; i < count; i++) {
        const struct incident_line *line = array_at(&view->incident_lines, i, sizeof(*line));
        int left = page_width(page) - INCIDENT_TIMES_WIDTH - width_of(line->subject.text);
        room = left < room ? left : room;
    }
    for (size_t i = 0; i < count; i++) {
        const struct incident_line *line = array_at(&view->incident_lines, i, sizeof(*line));
        struct grid_row *row = grid_add(&grid, 0, line->subject.text);
        row->cells[0] = clock_cell(line->wall_time_ns, 3);
        row->cells[1] = rough_duration_cell((double)line->ns);
        struct label_text cause = label_text_of("%s%s", line->is_unfinished ? "open, " : "", line->gist.text);
        row->remark = cell_of("%s", shortened(cause.text, room < SHORTEST_CAUSE ? SHORTEST_CAUSE : room).text);
    }
    return grid_print(&grid, page);
}

static void print_text(struct page *page, const char *label, const char *text)
{
    print_wrapped_at(page->out, (size_t)fprintf(page->out, "%s:", label), (size_t)page->width, text);
    page->has_text = true;
}

void print_live_messages(struct page *page, const struct live_view *view, bool with_notes)
{
    const struct summary *summary = view->summary;
    for (size_t i = 0; i < summary->statement.message_count; i++) {
        const struct offcpu_message *message = &summary->statement.messages[i];
        if (message->severity == OFFCPU_WARNING || with_notes)
            print_text(page, message->severity == OFFCPU_WARNING ? "Warning" : "Note", message->text);
    }
    /* The screen has room for them only beside the notes. */
    for (size_t i = 0; (with_notes || !page->detail_rows) && i < summary->finding_count; i++)
        print_text(page, "Finding", finding_sentence(summary, &summary->findings[i]).text);
}

bool print_live_tables(struct page *page, const struct live_view *view, bool with_notes)
{
    const struct summary *summary = view->summary;
    print_disturbance(page, summary);
    bool has_room_for_owners = !page->detail_rows || page->detail_rows >= MIN_ROWS_FOR_OWNERS;
    bool has_room_for_blame = has_room_for_owners && !(page->detail_rows && summary->locks.sites.count);
    /* An incident says more than the intervals that it is made of. */
    bool has_room_for_intervals = has_room_for_owners || !view->incident_lines.count;
    bool is_printed = print_groups(page, view) && print_requests(page, summary) && print_incident_lines(page, view) &&
                      (!has_room_for_blame || print_blame(page, summary)) && print_cpus(page, summary) &&
                      print_lock_sites(page, summary) && (!has_room_for_owners || print_owners(page, summary)) &&
                      (!has_room_for_intervals || print_slow_lines(page, view));
    print_live_messages(page, view, with_notes);
    return is_printed;
}
