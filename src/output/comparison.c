/* Two recordings side by side, for people. */
#include "output/requests.h"
#include "output/sections.h"
#include "output/sentences.h"

#include <math.h>

static struct cell duration_or_unknown(double ns)
{
    return isnan(ns) ? cell_of("?") : duration_cell(ns);
}

static struct cell change_cell(const struct offcpu_change *change)
{
    if (change->trend == OFFCPU_TREND_UNKNOWN)
        return cell_of("?  ");
    const char *mark = change->trend == OFFCPU_TREND_WITHIN_ERROR ? " ~" : "  ";
    if (change->before == 0)
        return cell_of("%s%s", change->after == 0 ? "none" : "new", mark);
    return cell_of("%+.1f%%%s", 100 * (change->after - change->before) / change->before, mark);
}

static void set_change(struct cell *cells, const struct offcpu_change *change)
{
    cells[0] = duration_or_unknown(change->before);
    cells[1] = duration_or_unknown(change->after);
    cells[2] = change_cell(change);
}

static struct cell span_cell(const struct runs *runs)
{
    double ns = 0;
    for (size_t i = 0; i < runs->count; i++)
        ns += (double)(runs->items[i]->statement.end - runs->items[i]->statement.start);
    return runs->count > 1 ? cell_of("%zu runs, %.3f s", runs->count, ns / 1e9) : cell_of("%.3f s", ns / 1e9);
}

static bool has_messages(const struct runs *runs)
{
    size_t count = 0;
    for (size_t i = 0; i < runs->count; i++)
        count += runs->items[i]->statement.message_count;
    return count;
}

void print_comparison_messages(FILE *out, const struct runs sides[2])
{
    for (size_t side = 0; side < 2; side++) {
        const char *name = side ? "after" : "before";
        for (size_t run = 0; run < sides[side].count; run++)
            print_summary_messages(out, sides[side].count > 1 ? cell_of("%s %zu", name, run + 1).text : name,
                                   sides[side].items[run]);
    }
}

static void add_machine(struct grid *grid, const struct machine_change *machine)
{
    if (!machine->is_known)
        return;
    bool has_packets = !isnan(machine->ns_per_packet.before) || !isnan(machine->ns_per_packet.after);
    grid_add(grid, 0, "");
    grid_add_heading(grid, (const char *const[]){"Softirqs and polling", "Per second", "after", "change  ",
                                                 has_packets ? "Per packet" : NULL, "after", "change  ", NULL});
    set_change(grid_add(grid, 0, "the recorded threads")->cells, &machine->paid_ns_per_second);
    struct grid_row *row = grid_add(grid, 0, "the machine");
    set_change(row->cells, &machine->ns_per_second);
    if (has_packets)
        set_change(&row->cells[3], &machine->ns_per_packet);
    const struct offcpu_change *packets = &machine->packets_per_second;
    if (packets->trend == OFFCPU_TREND_UNKNOWN)
        return;
    row = grid_add(grid, 0, "the machine's packets");
    row->cells[0] = cell_of("%.0f", packets->before);
    row->cells[1] = cell_of("%.0f", packets->after);
    row->cells[2] = change_cell(packets);
}

bool print_changes(struct page *page, const struct comparison *comparison)
{
    if (!print_request_changes(page, comparison))
        return false;
    struct grid grid = {0};
    add_machine(&grid, &comparison->machine);
    for (size_t i = 0; i < comparison->count; i++) {
        const struct offcpu_difference *difference = &comparison->differences[i];
        enum offcpu_kind kind = difference->line->kind;
        if (!i || kind != difference[-1].line->kind) {
            grid_add(&grid, 0, "");
            grid_add_heading(&grid, (const char *const[]){kind_table[kind].title, "Per second", "after", "change  ",
                                                          cell_of("Per %s", kind_table[kind].interval).text, "after",
                                                          "change  ", NULL});
        }
        struct grid_row *row =
            grid_add(&grid, 0, line_label(comparison->after->statement.grouping, difference->line).text);
        set_change(&row->cells[0], &difference->ns_per_second);
        set_change(&row->cells[3], &difference->ns_per_interval);
        if (verdict_of_row(comparison, difference))
            add_remark(&row->remark, verdict_of_row(comparison, difference));
    }
    return grid_print(&grid, page);
}

void print_comparison_head(struct page *page, const struct comparison *comparison)
{
    print_title(page, "Before: %s of recording. After: %s.", span_cell(&comparison->sides[0]).text,
                span_cell(&comparison->sides[1]).text);
    fputs(has_several_runs(comparison)
              ? "The figures are means, and the threads are of a typical run. ~ marks a change within the spread.\n"
              : "A change marked ~ lies within the error of a run. Two runs of one load often differ by more.\n",
          page->out);
}

bool print_comparison_table(struct page *page, const struct comparison *comparison)
{
    print_comparison_head(page, comparison);
    if (comparison->machine.verdict != VERDICT_UNKNOWN)
        print_wrapped(page->out, (size_t)fprintf(page->out, "\nVerdict:") - 1, verdict_sentence(comparison).text);
    bool printed = print_changes(page, comparison) && print_pool_changes(page, comparison);

    const char *caution = comparison_caution(comparison);
    if (caution || has_messages(&comparison->sides[0]) || has_messages(&comparison->sides[1]))
        fputc('\n', page->out);
    if (caution)
        print_message(page->out, NULL, &(struct offcpu_message){OFFCPU_WARNING, caution});
    print_comparison_messages(page->out, comparison->sides);
    return printed;
}
