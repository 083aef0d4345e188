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

struct request_table {
    struct grid grid;
    bool has_merged;
};

static struct request_table new_table(void)
{
    struct request_table table = {0};
    grid_add_heading(&table.grid,
                     (const char *const[]){"", "Count", "A second", "Median", "p99", "p99.9", "Longest", NULL});
    return table;
}

static struct grid_row *add_line(struct request_table *table, const char *prefix, const struct summary *summary,
                                 const struct request_line *line)
{
    char name[ENDPOINT_NAME_SIZE];
    struct grid_row *row = grid_add(&table->grid, 0,
                                    label_text_of("%s%s%s", prefix, line->endpoint->is_upstream ? "calls to " : "",
                                                  endpoint_name(line->endpoint, name))
                                        .text);
    row->cells[0] = count_cell(line->count);
    row->cells[1] = cell_of("%.0f", seconds_of(summary) > 0 ? (double)line->count / seconds_of(summary) : 0);
    row->cells[2] = rough_duration_cell((double)line->p50_ns);
    row->cells[3] = rough_duration_cell((double)line->p99_ns);
    row->cells[4] = rough_duration_cell((double)line->p999_ns);
    row->cells[5] = rough_duration_cell((double)line->max_ns);
    if (merged_share(line) >= LEAST_MERGED_SHARE) {
        add_remark(&row->remark, "merged");
        table->has_merged = true;
    }
    return row;
}

static bool print_request_table(struct page *page, struct request_table *table)
{
    bool printed = grid_print(&table->grid, page);
    if (table->has_merged)
        fputs("  merged: requests overlap on a connection, as with pipelining, and count as one\n", page->out);
    return printed;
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
    struct request_table table = new_table();
    for (size_t i = 0; i < port_count; i++)
        add_line(&table, "", summary, array_at(ports, i, sizeof(struct request_line)));
    for (size_t i = 0; i < upstream_count; i++)
        add_line(&table, "", summary, array_at(upstreams, i, sizeof(struct request_line)));
    return print_request_table(page, &table);
}

static const struct request_line *find_port(const struct summary *summary, uint32_t port)
{
    ARRAY_FOR_EACH (const struct request_line, line, &summary->requests) {
        if (line->endpoint->port == port)
            return line;
    }
    return NULL;
}

static bool has_port(const struct runs *runs, uint32_t port)
{
    for (size_t i = 0; i < runs->count; i++) {
        if (find_port(runs->items[i], port))
            return true;
    }
    return false;
}

/* A tail differs much from run to run, so each run has its row, and there is no mean. */
static void add_runs(struct request_table *table, const struct runs sides[2], uint32_t port)
{
    for (size_t side = 0; side < 2; side++) {
        const char *name = side ? "after " : "before";
        for (size_t run = 0; run < sides[side].count; run++) {
            const struct summary *summary = sides[side].items[run];
            const struct request_line *line = find_port(summary, port);
            if (!line)
                continue;
            struct cell prefix = sides[side].count > 1 ? cell_of("%s %zu, ", name, run + 1) : cell_of("%s ", name);
            struct grid_row *row = add_line(table, prefix.text, summary, line);
            if (summary->coverage.lacks_requests)
                add_remark(&row->remark, "at least");
        }
    }
}

bool print_request_changes(struct page *page, const struct comparison *comparison)
{
    uint32_t ports[SCREEN_ROWS];
    size_t count = 0;
    ARRAY_FOR_EACH (const struct request_line, line, &comparison->before->requests) {
        if (count < SCREEN_ROWS && has_port(&comparison->sides[1], line->endpoint->port))
            ports[count++] = line->endpoint->port;
    }
    if (!count)
        return true;
    print_title(page, "TCP requests, up to the first byte of the answer (measured)");
    struct request_table table = new_table();
    for (size_t i = 0; i < count; i++)
        add_runs(&table, comparison->sides, ports[i]);
    return print_request_table(page, &table);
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

json_t *request_lines_value(const struct summary *summary, const struct array *lines)
{
    json_t *list = json_array();
    ARRAY_FOR_EACH (const struct request_line, line, lines)
        list = appended(list, request_line_object(summary, line));
    return list;
}
