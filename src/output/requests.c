#include "output/requests.h"

#include "output/grid.h"
#include "output/objects.h"

#define SCREEN_ROWS 3
#define FULL_ROWS 20
/* A TLS handshake merges one request of each connection. */
#define LEAST_MERGED_SHARE 0.01

static double merged_share(const struct request_line *line)
{
    return (double)line->merged_count / (double)line->count;
}

static double seconds_of(const struct summary *summary)
{
    return (double)(summary->statement.end - summary->statement.start) / 1e9;
}

static bool add_lines(struct grid *grid, const struct summary *summary, const struct array *lines, size_t count)
{
    bool has_merged = false;
    for (size_t i = 0; i < count; i++) {
        const struct request_line *line = array_at(lines, i, sizeof(*line));
        char name[ENDPOINT_NAME_SIZE];
        bool is_upstream = line->endpoint->is_upstream;
        struct grid_row *row = grid_add(
            grid, 0, label_text_of("%s%s", is_upstream ? "calls to " : "", endpoint_name(line->endpoint, name)).text);
        row->cells[0] = count_cell(line->count);
        row->cells[1] = cell_of("%.0f", seconds_of(summary) > 0 ? (double)line->count / seconds_of(summary) : 0);
        row->cells[2] = rough_duration_cell((double)line->p50_ns);
        row->cells[3] = rough_duration_cell((double)line->p99_ns);
        row->cells[4] = rough_duration_cell((double)line->p999_ns);
        row->cells[5] = rough_duration_cell((double)line->max_ns);
        if (merged_share(line) >= LEAST_MERGED_SHARE)
            row->remark = cell_of("merged");
        has_merged |= merged_share(line) >= LEAST_MERGED_SHARE;
    }
    return has_merged;
}

bool print_requests(struct page *page, const struct summary *summary)
{
    const struct array *ports = &summary->requests;
    const struct array *upstreams = &summary->upstreams;
    size_t all = ports->count + upstreams->count;
    if (!all)
        return true;
    size_t room = page->is_full       ? details_shown(page, all, FULL_ROWS)
                  : page->detail_rows ? at_most(page->detail_rows, SCREEN_ROWS)
                                      : SCREEN_ROWS;
    size_t port_count = at_most(ports->count, room - (upstreams->count && room > 1));
    size_t upstream_count = at_most(upstreams->count, room - port_count);
    print_title(page, "TCP requests, up to the first byte of the answer (measured%s)%s",
                summary->coverage.lacks_requests ? ", at least" : "",
                port_count + upstream_count < all ? cell_of(", %zu of %zu rows", port_count + upstream_count, all).text
                                                  : "");
    struct grid grid = {0};
    grid_add_heading(&grid, (const char *const[]){"", "Count", "A second", "Median", "p99", "p99.9", "Longest", NULL});
    bool has_merged = add_lines(&grid, summary, ports, port_count);
    has_merged |= add_lines(&grid, summary, upstreams, upstream_count);
    bool printed = grid_print(&grid, page);
    if (has_merged)
        fputs("  merged: requests overlap on a connection, as with pipelining, and count as one\n", page->out);
    return printed;
}

json_t *request_line_object(const struct summary *summary, const struct request_line *line)
{
    const struct endpoint *endpoint = line->endpoint;
    json_t *place = endpoint->is_upstream ? json_pack("{ss? so}", "address", endpoint->address, "port",
                                                      figure_value(endpoint->address, endpoint->port))
                                          : json_pack("{so}", "port", figure_value(true, endpoint->port));
    /* clang-format off */
    json_t *object = joined(place, json_pack("{so so so so so ss sb sb so}",
                                             "count", figure_value(true, line->count),
                                             "p50_ns", figure_value(true, line->p50_ns),
                                             "p99_ns", figure_value(true, line->p99_ns),
                                             "p999_ns", figure_value(true, line->p999_ns),
                                             "max_ns", figure_value(true, line->max_ns),
                                             "method", offcpu_method_name(OFFCPU_MEASURED),
                                             "lower_bound", summary->coverage.lacks_requests,
                                             "merged", merged_share(line) >= LEAST_MERGED_SHARE,
                                             "merged_count", figure_value(true, line->merged_count)));
    /* clang-format on */
    if (endpoint->is_upstream)
        return object;
    return joined(object, json_pack("{so so}", "queued_ns", figure_value(true, line->queued_ns), "served_ns",
                                    figure_value(true, line->served_ns)));
}
