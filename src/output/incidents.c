#include "output/incidents.h"

#include "output/blame.h"
#include "output/draft.h"
#include "output/sentences.h"
#include "output/stackline.h"
#include "output/wallobjects.h"

#include <inttypes.h>

#define SCREEN_INCIDENTS 3
#define SCREEN_PARTS 3
#define FULL_INCIDENTS 10
#define GIST_WIDTH 58
#define PART_WIDTH 70

struct label_text incident_gist(const struct listed_incident *listed)
{
    const struct incident_part *part = incident_main_part(listed);
    return label_text_of("%.0f%% %s", 100 * incident_share(listed, part->ns), part_phrase(part).text);
}

static bool print_list(struct page *page, const struct summary *summary)
{
    const struct array *items = &summary->incidents.items;
    size_t count = at_most(items->count, SCREEN_INCIDENTS);
    print_title(page, "The worst incidents%s; --incident N shows where the time of one went",
                count < items->count ? cell_of(", %zu of %zu", count, items->count).text : "");
    struct grid grid = {0};
    grid_add_heading(&grid, (const char *const[]){"N", summary->coverage.wall_clock_offset ? "Start (UTC)" : "Start",
                                                  "Length", "Requests", NULL});
    for (size_t i = 0; i < count; i++) {
        const struct listed_incident *listed = array_at(items, i, sizeof(*listed));
        struct grid_row *row = grid_add(&grid, 0, count_cell(listed->number).text);
        row->cells[0] = moment_cell(summary, listed->incident->start);
        row->cells[1] = rough_duration_cell((double)incident_ns(listed->incident));
        row->cells[2] = listed->incident->endpoint ? count_cell(listed->incident->request_count) : cell_of("-");
        row->remark = cell_of("%s", shortened(incident_gist(listed).text, GIST_WIDTH).text);
        add_stack_line(row, incident_main_part(listed)->line);
    }
    return grid_print(&grid, page);
}

static bool print_parts(struct page *page, const struct summary *summary, const struct listed_incident *listed)
{
    const struct incident *incident = listed->incident;
    char name[ENDPOINT_NAME_SIZE];
    print_title(page, "Incident %zu at %s%s: %s%s, %s", listed->number, moment_cell(summary, incident->start).text,
                summary->coverage.wall_clock_offset ? " UTC" : "", amount((double)incident_ns(listed->incident)).text,
                incident->is_open ? " and still open" : "",
                incident->endpoint
                    ? cell_of("%" PRIu64 " request%s to %s", incident->request_count,
                              incident->request_count > 1 ? "s" : "", endpoint_name(incident->endpoint, name))
                          .text
                    : shortened(thread_label((const struct offcpu_thread[]){thread_identity(incident->thread)}).text,
                                LINE_WIDTH / 3)
                          .text);
    struct grid grid = {0};
    uint64_t rest_ns = incident_ns(listed->incident);
    ARRAY_FOR_EACH (const struct incident_part, part, &listed->parts) {
        if (incident_share(listed, part->ns) < LEAST_SHOWN_PART || (!page->is_full && grid.rows.count == SCREEN_PARTS))
            break;
        struct grid_row *row = grid_add(&grid, 0, "");
        row->cells[0] = rough_duration_cell((double)part->ns);
        row->remark = cell_of("%s%s", shortened(part_phrase(part).text, PART_WIDTH).text,
                              part->method == OFFCPU_MEASURED ? "" : " (estimated)");
        add_stack_line(row, part->line);
        rest_ns -= part->ns;
    }
    if (incident_share(listed, rest_ns) >= LEAST_SHOWN_PART) {
        struct grid_row *row = grid_add(&grid, 0, "");
        row->cells[0] = rough_duration_cell((double)rest_ns);
        row->remark = cell_of("in smaller parts");
    }
    return grid_print(&grid, page);
}

bool print_incidents(struct page *page, const struct summary *summary)
{
    const struct array *items = &summary->incidents.items;
    if (!page->is_full && items->count > 1)
        return print_list(page, summary);
    size_t count = details_shown(page, items->count, FULL_INCIDENTS);
    bool printed = true;
    for (size_t i = 0; i < count; i++)
        printed &= print_parts(page, summary, array_at(items, i, sizeof(struct listed_incident)));
    if (count < items->count)
        fprintf(page->out, "(%zu more incidents; -E 0 shows all)\n", items->count - count);
    return printed;
}

json_t *incident_part_object(const struct incident_part *part)
{
    return json_pack("{ss so ss so so}", "cause", cause_name(part->cause), "ns", figure_value(true, part->ns), "method",
                     offcpu_method_name(part->method), "stack", stack_value(part->stack), "by",
                     known_culprit_object(&part->by));
}

json_t *incident_head_object(const struct summary *summary, const struct listed_incident *listed)
{
    const struct incident *incident = listed->incident;
    uint64_t offset = summary->coverage.wall_clock_offset;
    const struct thread *thread = incident_main_part(listed)->thread;
    /* clang-format off */
    return json_pack("{so so so ss? so so so so sb si ss? ss}",
                     "number", figure_value(true, listed->number),
                     "start_ns", figure_value(true, incident->start),
                     "ns", figure_value(true, incident_ns(listed->incident)),
                     "wall_time", offset ? wall_time_cell(incident->start + offset).text : NULL,
                     "port", figure_value(incident->endpoint, incident->endpoint ? incident->endpoint->port : 0),
                     "requests", figure_value(incident->endpoint, incident->request_count),
                     "dropped", figure_value(incident->endpoint, incident->dropped_count),
                     "max_ns", figure_value(true, incident->longest_ns),
                     "unfinished", incident->is_open,
                     "tid", thread->tid,
                     "comm", thread->name,
                     "text", incident_sentence(listed).text);
    /* clang-format on */
}

json_t *incident_object(const struct summary *summary, const struct listed_incident *listed)
{
    json_t *parts = json_array();
    ARRAY_FOR_EACH (const struct incident_part, part, &listed->parts)
        parts = appended(parts, incident_part_object(part));
    return joined(incident_head_object(summary, listed), json_pack("{so}", "parts", parts));
}
