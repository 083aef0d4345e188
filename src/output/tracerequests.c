#include "output/tracerequests.h"

#include "base/periods.h"
#include "output/cells.h"
#include "output/incidents.h"
#include "output/objects.h"

#define NS_PER_US 1e3
/* Above any real id, and the trace's own for the machine */
#define INCIDENTS_PID 20000000
#define REQUESTS_PID 30000000

struct slice {
    struct period period;
    const struct listed_request *request; /* or else */
    const struct listed_incident *incident;
};

/* Slices that overlap cannot share a track. */
struct lanes {
    struct item_sink *sink;
    int32_t pid;
    struct array free_from; /* a time for each */
    size_t latest;
};

static int32_t take_lane(struct lanes *lanes, const struct period *period)
{
    uint64_t *free_from = lanes->free_from.items;
    size_t count = lanes->free_from.count;
    /* In a burst of thousands, this saves the search through the lanes that it has filled. */
    size_t lane = count && *free_from > period->start ? lanes->latest : 0;
    while (lane < count && free_from[lane] > period->start)
        lane++;
    uint64_t *time = lane < count ? &free_from[lane] : array_append(&lanes->free_from, sizeof(*time));
    lanes->sink->has_failed |= !time;
    if (time)
        *time = period->end;
    lanes->latest = lane;
    return lanes->pid + 1 + (int32_t)lane;
}

static json_t *request_event(const struct listed_request *listed)
{
    const struct slow_request *request = &listed->request;
    char name[ENDPOINT_NAME_SIZE];
    bool is_upstream = listed->endpoint->is_upstream;
    return json_pack("{ss ss s{so so si sb sb}}", "name", endpoint_name(listed->endpoint, name), "cat",
                     is_upstream ? "upstream" : "request", "args", "ns", figure_value(true, request->ns), "queued_ns",
                     figure_value(!is_upstream, request_read_at(request) - request->start), "tid", request->reader,
                     "unfinished", request->flags & REQUEST_IS_OPEN, "dropped", request->flags & REQUEST_WAS_DROPPED);
}

static json_t *incident_event(const struct summary *summary, const struct listed_incident *listed)
{
    return json_pack("{ss ss so}", "name",
                     label_text_of("incident %zu: %s", listed->number, incident_gist(listed).text).text, "cat",
                     "incident", "args", incident_object(summary, listed));
}

static void send_slices(struct item_sink *sink, const struct summary *summary, struct array *slices, int32_t pid,
                        const char *title)
{
    struct lanes lanes = {sink, .pid = pid};
    if (slices->count)
        send_item(sink, json_pack("{ss ss si si s{ss}}", "ph", "M", "name", "process_name", "pid", pid, "tid", pid,
                                  "args", "name", title));
    periods_sort(slices, sizeof(struct slice));
    ARRAY_FOR_EACH (const struct slice, slice, slices) {
        uint64_t start = at_least(slice->period.start, summary->statement.start);
        send_item(sink,
                  joined(slice->request ? request_event(slice->request) : incident_event(summary, slice->incident),
                         json_pack("{ss si si sf sf}", "ph", "X", "pid", pid, "tid", take_lane(&lanes, &slice->period),
                                   "ts", (double)(start - summary->statement.start) / NS_PER_US, "dur",
                                   (double)saturating_difference(slice->period.end, start) / NS_PER_US)));
    }
    array_deinit(&lanes.free_from);
    array_deinit(slices);
}

static void add_slice(struct item_sink *sink, struct array *slices, struct slice slice)
{
    struct slice *added = array_append(slices, sizeof(slice));
    sink->has_failed |= !added;
    if (added)
        *added = slice;
}

void send_request_events(struct item_sink *sink, const struct summary *summary)
{
    struct array slices = {0};
    ARRAY_FOR_EACH (const struct listed_incident, listed, &summary->incidents.items)
        add_slice(sink, &slices,
                  (struct slice){{listed->incident->start, listed->incident->end, 0}, .incident = listed});
    send_slices(sink, summary, &slices, INCIDENTS_PID, "incidents");
    if (!summary->has_requests)
        return;
    ARRAY_FOR_EACH (const struct listed_request, listed, &summary->aggregate->requests.slow)
        add_slice(
            sink, &slices,
            (struct slice){{listed->request.start, listed->request.start + listed->request.ns, 0}, .request = listed});
    send_slices(sink, summary, &slices, REQUESTS_PID, "slow requests and upstream calls");
}
