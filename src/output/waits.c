/* The sections with stacks: the costliest waits, and the slowest stalls. */
#include "output/blame.h"
#include "output/sections.h"
#include "output/stackline.h"

#include <string.h>

#define MAX_STACKS_PER_REASON 3
/* Of the recording's length */
#define SMALLEST_SHOWN_SHARE 0.005

static struct cell reason_cell(const struct listed_wait *wait)
{
    const char *name = wait->is_for_mutex                     ? "mutex"
                       : wait->blocking == BLOCKING_IDLE      ? "idle"
                       : wait->activity == ACTIVITY_LOCK_WAIT ? "kernel lock"
                                                              : wait_name(wait->activity);
    bool says_call = wait->call > CALL_OTHER && !wait->is_for_mutex;
    return says_call ? cell_of("%s (%s)", name, call_name(wait->call)) : cell_of("%s", name);
}

static void add_waits(struct grid *grid, const struct summary *summary, enum activity activity)
{
    double smallest_ns = SMALLEST_SHOWN_SHARE * (double)(summary->statement.end - summary->statement.start);
    size_t count = 0;
    ARRAY_FOR_EACH (const struct listed_wait, listed, &summary->waits) {
        const struct offcpu_wait *wait = &listed->shown;
        if (listed->activity != activity || !wait->stack || (double)wait->total_ns < smallest_ns ||
            count++ >= MAX_STACKS_PER_REASON)
            continue;
        if (!grid->rows.count)
            grid_add_heading(grid, (const char *const[]){"Threads", "Reason", "Total", NULL});
        struct grid_row *row = grid_add(grid, 0, wait->threads ? wait->threads : "?");
        row->cells[0] = reason_cell(listed);
        row->cells[1] =
            total_cell(&(struct offcpu_figures){wait->method, .total_ns = wait->total_ns, .error_ns = wait->error_ns});
        row->remark = method_cell(wait->method, wait->error_ns, wait->total_ns);
        if (wait->is_lower_bound)
            add_remark(&row->remark, "at least");
        add_stack_line(row, wait->innermost);
    }
}

bool print_waits(struct page *page, const struct summary *summary)
{
    struct grid grid = {0};
    for (enum offcpu_wait_reason reason = 0; reason <= OFFCPU_WAIT_SLEEP; reason++) {
        for (enum activity part = 0; part < PART_COUNT; part++) {
            if (activity_table[part].wait.name && activity_table[part].wait.reason == reason)
                add_waits(&grid, summary, part);
        }
    }
    if (grid.rows.count)
        print_title(page, "Where the threads waited longest, by stack");
    return grid_print(&grid, page);
}

static void add_note(struct grid_row *row, bool applies, const char *text)
{
    if (applies)
        grid_add_below(row, "%s%s", *row->below ? ", " : STACK_INDENT, text);
}

static void add_stall(struct grid *grid, const struct listed_stall *listed, bool is_partial)
{
    const struct offcpu_stall *stall = &listed->shown;
    const struct offcpu_slow_interval *interval = &stall->interval;
    struct grid_row *row = grid_add(grid, 0, thread_label(&interval->thread).text);
    row->cells[0] = interval->cpu == OFFCPU_UNKNOWN_CPU ? cell_of("?") : count_cell(interval->cpu);
    row->cells[1] = time_cell(interval->start);
    row->cells[2] = duration_cell((double)interval->ns);
    row->remark = cell_of("%s %.*s%s", stall_kind_name(stall), cut_at(interval->name, 36), interval->name,
                          interval->is_unfinished ? ", unfinished" : "");
    if (!is_partial && stall->may_lack_longer)
        add_remark(&row->remark, "longer ones may be missing");
    add_note(row, stall->wall_time_ns, cell_of("at %s", wall_time_cell(stall->wall_time_ns).text).text);
    add_note(row, listed->call == CALL_STOPPED, "stopped");
    add_note(row, stall->is_throttled, "throttled by a CPU quota");
    add_note(row, stall->stopped_clock, "no timer tick came: the virtual CPU probably stood still");
    const struct label_text culprit = blame_phrase(&listed->by);
    if (*culprit.text)
        grid_add_below(row, "%s" STACK_INDENT "%.*s", *row->below ? "\n" : "",
                       cut_at(culprit.text, LINE_WIDTH - (int)strlen(STACK_INDENT)), culprit.text);
    add_stack_line(row, stall->innermost);
}

bool print_stalls(struct page *page, const struct summary *summary)
{
    if (!summary->stalls.count)
        return true;
    bool is_partial = summary->coverage.lacks_records;
    ARRAY_FOR_EACH (const struct listed_stall, stall, &summary->stalls)
        is_partial |= !stall->shown.is_wait && !summary->kinds[stall->shown.interval.kind].is_exact;
    print_title(page, "The slowest single interrupts and waits (%s)",
                is_partial ? "of those that were measured; longer ones can be missing" : "measured");
    struct grid grid = {0};
    grid_add_heading(&grid, (const char *const[]){"Thread", "CPU", "Start", "Length", NULL});
    ARRAY_FOR_EACH (const struct listed_stall, stall, &summary->stalls)
        add_stall(&grid, stall, is_partial);
    return grid_print(&grid, page);
}
