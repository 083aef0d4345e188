#include "aggregate/requests.h"

#include "base/saturate.h"

struct request_sum {
    struct request_line line;
    struct durations durations;
};

void request_sums_deinit(struct request_sums *sums)
{
    TABLE_FOR_EACH (struct request_sum, sum, &sums->by_endpoint)
        array_deinit(&sum->durations.buckets);
    table_deinit(&sums->by_endpoint);
    array_deinit(&sums->slow);
}

static bool keep_slow(struct request_sums *sums, const struct request_details *details)
{
    struct listed_request *listed = array_append(&sums->slow, sizeof(*listed));
    if (listed)
        *listed = (struct listed_request){details->endpoint, *details->slow};
    return listed;
}

bool request_sums_add(struct request_sums *sums, const struct span *span, const struct offcpu_query *query,
                      bool keeps_slow)
{
    const struct request_details *details = span->requests;
    if ((query->to && span->place.time >= query->to) || (details->slow ? span->end : span->place.time) < query->from)
        return true;
    if (keeps_slow && details->slow && !keep_slow(sums, details))
        return false;
    if (!span->count)
        return true;
    struct request_sum *sum =
        TABLE_OBTAIN(&sums->by_endpoint, struct request_sum, &(uint64_t){(uintptr_t)details->endpoint});
    if (!sum)
        return false;
    sum->line.count += span->count;
    sum->line.merged_count += details->merged;
    saturating_add(&sum->line.queued_ns, details->queued_ns);
    saturating_add(&sum->line.served_ns, span->net_ns - details->queued_ns);
    return details->slow ? durations_add(&sum->durations, span->net_ns, span->place.time)
                         : durations_add_sum(&sum->durations, span->sum, details->shift);
}

static int compare_lines(const void *first_line, const void *second_line)
{
    const struct request_line *first = first_line;
    const struct request_line *second = second_line;
    int order = COMPARE(saturating_sum(second->queued_ns, second->served_ns),
                        saturating_sum(first->queued_ns, first->served_ns));
    order = order ? order : COMPARE(first->endpoint->port, second->endpoint->port);
    return order ? order : compare_texts(first->endpoint->address, second->endpoint->address);
}

bool request_sums_list(const struct request_sums *sums, bool of_upstreams, struct array *lines)
{
    TABLE_FOR_EACH (const struct request_sum, sum, &sums->by_endpoint) {
        if (sum->line.endpoint->is_upstream != of_upstreams || !sum->durations.count)
            continue;
        struct request_line *line = array_append(lines, sizeof(*line));
        if (!line)
            return false;
        *line = sum->line;
        line->p50_ns = durations_quantile(&sum->durations, 500);
        line->p99_ns = durations_quantile(&sum->durations, 990);
        line->p999_ns = durations_quantile(&sum->durations, 999);
        line->max_ns = sum->durations.max_ns;
    }
    array_sort(lines, sizeof(struct request_line), compare_lines);
    return true;
}
