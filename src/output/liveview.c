/* What the live view keeps from one interval to the next. */
#include "output/live.h"

#include "output/blame.h"
#include "output/incidents.h"

#include <inttypes.h>
#include <string.h>

void live_view_deinit(struct live_view *view)
{
    array_deinit(&view->groups.items);
    array_deinit(&view->slow_lines);
    array_deinit(&view->incident_lines);
}

static int compare_ends(const void *first_line, const void *second_line)
{
    const struct slow_line *first = first_line;
    const struct slow_line *second = second_line;
    int order = COMPARE(second->start + second->ns, first->start + first->ns);
    return order ? order : COMPARE(second->ns, first->ns);
}

/* These come again, longer or whole. */
static void drop_unfinished(struct array *lines)
{
    struct slow_line *items = lines->items;
    size_t count = 0;
    for (size_t i = 0; i < lines->count; i++) {
        if (!items[i].is_unfinished)
            items[count++] = items[i];
    }
    lines->count = count;
}

/* Its culprit, or else where it waits: in a deadlock, nobody ends the wait. */
static struct label_text cause_of(const struct listed_stall *stall)
{
    if (blamed_is_known(&stall->by) || !stall->shown.is_wait || !stall->caller)
        return blame_phrase(&stall->by);
    return label_text_of("in %s", stall->caller);
}

static int compare_starts(const void *first_line, const void *second_line)
{
    return COMPARE(((const struct incident_line *)second_line)->wall_time_ns,
                   ((const struct incident_line *)first_line)->wall_time_ns);
}

static struct label_text subject_of(const struct incident *incident)
{
    if (!incident->endpoint)
        return thread_label((const struct offcpu_thread[]){thread_identity(incident->thread)});
    return label_text_of("%" PRIu64 " to port %u", incident->request_count, incident->endpoint->port);
}

static bool take_incidents(struct live_view *view, const struct summary *summary)
{
    ARRAY_FOR_EACH (const struct listed_incident, listed, &summary->incidents.items) {
        const struct incident *incident = listed->incident;
        struct incident_line *line = array_append(&view->incident_lines, sizeof(*line));
        if (!line)
            return false;
        *line = (struct incident_line){subject_of(incident), incident->start + summary->coverage.wall_clock_offset,
                                       incident_ns(incident), incident->is_open, incident_gist(listed)};
    }
    array_sort(&view->incident_lines, sizeof(struct incident_line), compare_starts);
    view->incident_lines.count = at_most(view->incident_lines.count, MAX_SLOW_LINES);
    return true;
}

bool live_view_take(struct live_view *view, const struct summary *summary)
{
    view->summary = summary;
    if (!summary)
        return false;
    const struct pool *pool;
    for (size_t i = 0; (pool = pools_at(&summary->pools, i)); i++)
        view->has_seen_mutex |= pool->sum.wait_ns[ACTIVITY_MUTEX] != 0;
    drop_unfinished(&view->slow_lines);
    ARRAY_FOR_EACH (const struct listed_stall, listed, &summary->stalls) {
        const struct offcpu_stall *stall = &listed->shown;
        const struct offcpu_slow_interval *interval = &stall->interval;

        if (interval->ns < view->slow_ns)
            continue;
        struct slow_line *line = array_append(&view->slow_lines, sizeof(*line));
        if (!line)
            return false;
        *line =
            (struct slow_line){thread_label(&interval->thread),
                               cell_of("%s %.*s", stall_kind_name(stall), cut_at(interval->name, 20), interval->name),
                               interval->start,
                               stall->wall_time_ns,
                               interval->ns,
                               interval->is_unfinished,
                               cause_of(listed)};
    }
    array_sort(&view->slow_lines, sizeof(struct slow_line), compare_ends);
    view->slow_lines.count = at_most(view->slow_lines.count, MAX_SLOW_LINES);
    return take_incidents(view, summary) && thread_groups_fill(&view->groups, summary);
}

bool live_view_has_column(const struct live_view *view, enum activity part)
{
    if (part == ACTIVITY_LOCK_SPIN || part == ACTIVITY_LOCK_WAIT)
        return view->summary && view->summary->kinds[OFFCPU_LOCK].has_time;
    /* Most programs never wait for one, and a narrow screen has no column to spare. */
    if (part == ACTIVITY_MUTEX)
        return view->has_seen_mutex;
    return activity_table[part].live.sort_name;
}

bool live_order_named(const char *name, enum activity *order)
{
    for (*order = 0; *order < PART_COUNT; ++*order) {
        const char *sort_name = activity_table[*order].live.sort_name;
        if (sort_name && strcmp(sort_name, name) == 0)
            return true;
    }
    *order = BY_ACTIVE_TIME;
    return strcmp(name, "active") == 0;
}

bool live_order_of_key(int key, enum activity *order)
{
    enum activity part = 0;
    while (part < PART_COUNT && (!key || activity_table[part].live.sort_key != key))
        part++;
    if (part == PART_COUNT && key != 'a')
        return false;
    *order = part < PART_COUNT ? part : BY_ACTIVE_TIME;
    return true;
}
