#include "output/blame.h"

#include "output/objects.h"
#include "output/sections.h"
#include "output/wallobjects.h"

#include <string.h>

#define USUAL_ROWS 6
/* Of the recording's length */
#define SMALLEST_SHOWN_SHARE 0.001
#define MAX_NAME_WIDTH 60

/* A unit's or a container's name is the last part of its path. */
static const char *short_cgroup(const char *path)
{
    const char *last = path ? strrchr(path, '/') : NULL;
    return last ? last + 1 : path ? path : "";
}

struct label_text culprit_label(const struct blamed *by)
{
    const struct culprit_key *who = &by->who;
    if (who->name)
        return label_text_of("%s%s%s", who->name, who->cgroup ? " in " : "", who->cgroup ? who->cgroup : "");
    const char *cgroup = short_cgroup(who->cgroup);
    const char *comm = who->comm ? who->comm : "?";
    if (!who->pid && !*cgroup)
        return label_text_of("%s", comm);
    return label_text_of("%s (%s%s%.*s)", comm, who->pid ? cell_of("pid %d", who->pid).text : "",
                         who->pid && *cgroup ? ", " : "", cut_at(cgroup, MAX_NAME_WIDTH), cgroup);
}

struct label_text blame_phrase(const struct blamed *by)
{
    static const char *const verbs[] = {"behind", "held by", "woken by", "under the", "from"};
    const char *caller = by->caller ? by->caller : "";
    if (!blamed_is_known(by))
        return (struct label_text){""};
    return label_text_of("%s %.*s%s%s", verbs[by->who.reason], cut_at(caller, MAX_NAME_WIDTH), caller,
                         *caller ? " in " : "", culprit_label(by).text);
}

static json_t *culprit_object(const struct blamed *by)
{
    const struct culprit_key *who = &by->who;
    return json_pack("{ss? so so ss? ss? so}", "comm", who->comm, "pid", figure_value(who->pid > 0, (uint64_t)who->pid),
                     "tid", figure_value(who->tid > 0, (uint64_t)who->tid), "cgroup", who->cgroup, "name", who->name,
                     "stack", stack_value(by->functions));
}

json_t *known_culprit_object(const struct blamed *by)
{
    return by && blamed_is_known(by) ? culprit_object(by) : json_null();
}

json_t *blame_object(const struct blame_line *line)
{
    static const char *const reasons[] = {"run_queue", "mutex", "wakeup"};
    /* clang-format off */
    return json_pack("{ss ss ss? so so ss so}",
                     "reason", reasons[line->by.who.reason],
                     "wait", wait_name(line->activity),
                     "comm", line->pool->sum.uses.thread.name,
                     "by", culprit_object(&line->by),
                     "total_ns", figure_value(true, line->total_ns),
                     "method", offcpu_method_name(line->method),
                     "error_ns", figure_value(true, line->error_ns));
    /* clang-format on */
}

static void add_line(struct grid *grid, const struct page *page, const struct blame_line *line)
{
    const char *victims = line->pool->sum.uses.thread.name;
    const struct label_text phrase = blame_phrase(&line->by);
    struct grid_row *row = grid_add(grid, 0, victims ? victims : "?");
    row->cells[0] = cell_of("%s", line->by.who.reason == BLAME_MEMORY ? "memory" : wait_name(line->activity));
    row->cells[1] =
        total_cell(&(struct offcpu_figures){line->method, .total_ns = line->total_ns, .error_ns = line->error_ns});
    if (page->width) {
        row->remark = cell_of("%s%s", line->method == OFFCPU_MEASURED ? "" : "(scaled) ", phrase.text);
        return;
    }
    row->remark = method_cell(line->method, line->error_ns, line->total_ns);
    grid_add_below(row, "    %.*s", cut_at(phrase.text, LINE_WIDTH - 4), phrase.text);
}

bool print_blame(struct page *page, const struct summary *summary)
{
    double smallest_ns = SMALLEST_SHOWN_SHARE * (double)(summary->statement.end - summary->statement.start);
    size_t room = details_shown(page, summary->blame.groups.count, USUAL_ROWS);
    struct grid grid = {0};
    ARRAY_FOR_EACH (const struct blame_line, line, &summary->blame.groups) {
        if (!room || (double)line->total_ns < smallest_ns || !blamed_is_known(&line->by))
            continue;
        if (!grid.rows.count)
            grid_add_heading(&grid, (const char *const[]){"Threads", "Wait", "Total", NULL});
        add_line(&grid, page, line);
        room--;
    }
    if (grid.rows.count)
        print_title(page, "Who is to blame");
    return grid_print(&grid, page);
}
