#include "sums/requests.h"

#include "base/saturate.h"
#include "decode/ownrequests.h"

#include <inttypes.h>

#define MAX_SHIFT 32
#define MAX_PORT 65535
#define MAX_ADDRESS_LENGTH 45

void request_totals_deinit(struct request_totals *totals)
{
    table_deinit(&totals->endpoints);
    texts_deinit(&totals->addresses);
}

static bool has_sound_list(const struct own_record *record)
{
    struct text rest = own_requests_of(record);
    for (struct slow_request request; own_request_take(&rest, &request);) {
        uint64_t parts_ns = ((uint64_t)request.queued + request.held + request.resumed) << REQUEST_UNIT_BITS;
        if (request.ns > MAX_LENGTH_NS || saturating_sum(request.start, request.ns) > record->values[OWN_END] ||
            parts_ns > request.ns)
            return false;
    }
    return record->slow_requests_size / OWN_REQUEST_SIZE == record->values[OWN_COUNT];
}

static bool is_sound(struct sum *sum, const struct event *event)
{
    const struct own_record *record = &sum->record;
    const uint64_t *values = record->values;
    bool is_address = record->name_length <= MAX_ADDRESS_LENGTH;
    for (size_t i = 0; i < record->name_length && is_address; i++)
        is_address = record->name[i] && strchr("0123456789abcdef.:", record->name[i]);
    if (!is_address || values[OWN_START] > values[OWN_END] || values[OWN_END] > event->place.time ||
        !values[OWN_COUNT] || values[OWN_COUNT] > MAX_COUNT || values[OWN_MERGED] > values[OWN_COUNT] ||
        values[OWN_PORT] > MAX_PORT || values[OWN_SHIFT] > MAX_SHIFT || values[OWN_NS] > MAX_LENGTH_NS ||
        values[OWN_QUEUED_NS] > values[OWN_NS])
        return false;
    return record->slow_requests_size ? has_sound_list(record)
                                      : values[OWN_MIN_NS] <= values[OWN_MAX_NS] &&
                                            values[OWN_MAX_NS] <= values[OWN_NS] && sum_read_histogram(sum);
}

static const struct endpoint *endpoint_of(struct request_totals *totals, const struct own_record *record)
{
    bool is_upstream = record->values[OWN_FLAGS] & OWN_IS_UPSTREAM;
    texts_add(&totals->addresses, record->name, is_upstream ? record->name_length : 0);
    const struct endpoint key = {texts_take(&totals->addresses), (uint32_t)record->values[OWN_PORT], is_upstream};
    return totals->addresses.out_of_memory ? NULL : TABLE_OBTAIN(&totals->endpoints, struct endpoint, &key);
}

/* An unanswered one has the count 0: it may need no answer. */
static void send_list(const struct own_record *record, struct request_details details, const struct span_sink *sink)
{
    struct text rest = own_requests_of(record);
    for (struct slow_request request; own_request_take(&rest, &request); details.merged = 0) {
        details.slow = &request;
        details.queued_ns = request_read_at(&request) - request.start;
        span_send(sink, &(struct span){SPAN_INTERVAL, FEEDS_REQUESTS, .requests = &details,
                                       .place = {request.start, -1, request.reader, OFFCPU_UNKNOWN_CPU},
                                       .end = request.start + request.ns, .net_ns = request.ns,
                                       .count = !request_is_unanswered(&request)});
    }
}

enum sum_result request_totals_take(struct request_totals *totals, const struct event *event,
                                    const struct catalog *catalog, const struct span_sink *sink)
{
    struct sum sum;
    const struct payload payload = {event->record->payload, event->record->payload_size, catalog->big_endian};
    if (!own_decode(event->info->own, &payload, &sum.record))
        return SUM_IS_INVALID;
    const uint64_t *values = sum.record.values;
    if (event->info->own->event == OWN_EVENT_REQUEST_STATUS) {
        totals->has_status = true;
        totals->status = sum.record;
        return SUM_IS_STATUS;
    }
    sum.details =
        (struct sum_details){.min_ns = values[OWN_MIN_NS], .max_ns = values[OWN_MAX_NS], .max_at = values[OWN_START]};
    if (!is_sound(&sum, event))
        return SUM_IS_INVALID;
    const struct request_details details = {endpoint_of(totals, &sum.record), NULL, values[OWN_QUEUED_NS],
                                            values[OWN_MERGED], (unsigned)values[OWN_SHIFT]};
    if (!details.endpoint)
        return SUM_LACKS_MEMORY;
    if (sum.record.slow_requests_size)
        send_list(&sum.record, details, sink);
    else
        span_send(sink, &(struct span){SPAN_SUM, FEEDS_REQUESTS, .requests = &details, .sum = &sum.details,
                                       .place = {values[OWN_START], -1, -1, OFFCPU_UNKNOWN_CPU}, .end = values[OWN_END],
                                       .net_ns = values[OWN_NS], .count = values[OWN_COUNT]});
    return SUM_IS_READ;
}

bool request_totals_are_incomplete(const struct request_totals *totals)
{
    return totals->status.values[OWN_COUNT] || totals->status.values[OWN_LOST_CONNECTIONS];
}

void request_totals_warn(const struct request_totals *totals, struct messages *messages)
{
    const uint64_t *values = totals->status.values;
    if (values[OWN_LOST_CONNECTIONS])
        messages_add(
            messages, OFFCPU_WARNING,
            "There were more connections or ports than the recorder can follow, so the figures of requests and "
            "upstream calls are lower bounds, and incidents can be missing.");
    if (values[OWN_COUNT])
        messages_add(messages, OFFCPU_NOTE,
                     "The kernel skipped the hooks for requests %" PRIu64 " times, so their counts are lower bounds.",
                     values[OWN_COUNT]);
    if (values[OWN_MAX_NS] > values[OWN_SLOW_NS])
        messages_add(
            messages, OFFCPU_NOTE,
            "Too many requests took over %.10g ms to record each by itself, so at times the threshold rose, to at "
            "most %.10g ms. The counts and percentiles have all of them%s.",
            (double)values[OWN_SLOW_NS] / 1e6, (double)values[OWN_MAX_NS] / 1e6,
            values[OWN_MAX_NS] > SHORTEST_INCIDENT_NS ? ", but the incidents' counts are lower bounds" : "");
}
