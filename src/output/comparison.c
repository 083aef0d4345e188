/* Two recordings side by side, for people. */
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

static struct cell span_cell(const struct offcpu_statement *summary)
{
    return cell_of("%.3f s", (double)(summary->end - summary->start) / 1e9);
}

static void add_machine(struct grid *grid, const struct machine_change *machine)
{
    if (!machine->is_known)
        return;
    bool has_packets = !isnan(machine->ns_per_packet.before) || !isnan(machine->ns_per_packet.after);
    grid_add(grid, 0, "");
    grid_add_heading(grid, (const char *const[]){"Softirqs and polls", "Per second", "after", "change  ",
                                                 has_packets ? "Per packet" : NULL, "after", "change  ", NULL});
    set_change(grid_add(grid, 0, "the targets")->cells, &machine->paid_ns_per_second);
    struct grid_row *row = grid_add(grid, 0, "the machine");
    set_change(row->cells, &machine->ns_per_second);
    if (has_packets)
        set_change(&row->cells[3], &machine->ns_per_packet);
}

bool print_comparison_table(struct page *page, const struct comparison *comparison)
{
    print_title(page, "Before: %s of recording. After: %s. A change marked ~ lies within the error.",
                span_cell(comparison->before).text, span_cell(comparison->after).text);

    if (comparison->machine.verdict != VERDICT_UNKNOWN)
        print_wrapped(page->out, (size_t)fprintf(page->out, "\nVerdict:") - 1, verdict_sentence(comparison).text);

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
        struct grid_row *row = grid_add(&grid, 0, line_label(comparison->after->grouping, difference->line).text);
        set_change(&row->cells[0], &difference->ns_per_second);
        set_change(&row->cells[3], &difference->ns_per_interval);
        if (verdict_of_row(comparison, difference))
            add_remark(&row->remark, verdict_of_row(comparison, difference));
    }
    bool printed = grid_print(&grid, page) && print_pool_changes(page, comparison);

    const char *caution = comparison_caution(comparison);
    if (caution || comparison->before->message_count || comparison->after->message_count)
        fputc('\n', page->out);
    if (caution)
        print_message(page->out, NULL, &(struct offcpu_message){OFFCPU_WARNING, caution});
    print_summary_messages(page->out, "before", comparison->before);
    print_summary_messages(page->out, "after", comparison->after);
    return printed;
}
