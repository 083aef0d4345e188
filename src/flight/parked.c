#include "flight/parked.h"

#include "base/saturate.h"
#include "decode/ownrequests.h"
#include "incidents/ports.h"

/* A port is judged by the requests that it has parked in about this time. */
#define PORT_MEMORY_NS UINT64_C(600000000000)
/* An open request that begins this long after all others on its port is a stall of its own. */
#define PILE_GAP_NS UINT64_C(60000000000)
/* A call ends shortly before its request. */
#define CALL_MEMORY_NS 500000000

/* Parked requests that are still open */
struct pile {
    uint64_t first_start;
    uint64_t latest_start;
    uint64_t seen_at;
};

struct watched_port {
    uint64_t port;
    uint64_t seen_at;
    uint64_t since;
    uint64_t reach;
    uint64_t parked_ns;
    struct answers answers;
    struct silence silence; /* the latest */
    struct pile pile;
};

struct candidate {
    struct period period;
    struct slow_request request;
    uint64_t port;
};

void parked_deinit(struct parked *parked)
{
    table_deinit(&parked->ports);
    array_deinit(&parked->calls);
    array_deinit(&parked->requests);
}

static struct period period_of(const struct slow_request *request)
{
    return (struct period){request->start, request->start + request->ns, 0};
}

static bool take_calls(struct parked *parked, const struct own_record *record, uint64_t when_ns)
{
    struct text rest = own_requests_of(record);
    for (struct slow_request call; own_request_take(&rest, &call);) {
        if (call.ns < when_ns / 2)
            continue;
        struct period *kept = array_append(&parked->calls, sizeof(*kept));
        if (!kept)
            return false;
        *kept = period_of(&call);
    }
    return true;
}

bool parked_take(struct parked *parked, const struct own_record *record, uint64_t when_ns)
{
    const uint64_t *values = record->values;
    if (values[OWN_FLAGS] & OWN_IS_UPSTREAM)
        return take_calls(parked, record, when_ns);
    struct watched_port *port = TABLE_OBTAIN(&parked->ports, struct watched_port, &values[OWN_PORT]);
    if (!port)
        return false;
    port->seen_at = values[OWN_END];
    const struct silence silence = answers_silence(&port->answers, values[OWN_START]);
    if (silence.period.end)
        port->silence = silence;
    if (!record->slow_requests_size)
        answers_take(&port->answers, values[OWN_END], values[OWN_COUNT], values[OWN_MAX_NS]);

    struct text rest = own_requests_of(record);
    for (struct slow_request request; own_request_take(&rest, &request);) {
        if (!request_is_unanswered(&request))
            answers_take(&port->answers, request.start + request.ns, 1, request.ns);
        if (request.ns < when_ns || !request_was_parked(&request))
            continue;
        struct candidate *kept = array_append(&parked->requests, sizeof(*kept));
        if (!kept)
            return false;
        *kept = (struct candidate){period_of(&request), request, port->port};
    }
    return true;
}

/* A port that mostly has such a request open is meant to. A single one proves nothing. */
static bool has_long_polls(const struct parked *parked, struct watched_port *port, const struct period *request)
{
    bool is_first = !port->reach;
    if (is_first)
        port->since = at_least(parked->start, saturating_difference(request->start, PORT_MEMORY_NS / 10));
    port->parked_ns += saturating_difference(request->end, at_least(request->start, port->reach));
    port->reach = at_least(port->reach, request->end);
    uint64_t elapsed_ns = saturating_difference(port->reach, port->since);
    bool is_mostly_parked = port->parked_ns > elapsed_ns / 2;
    if (elapsed_ns > PORT_MEMORY_NS) {
        port->since += elapsed_ns / 2;
        port->parked_ns /= 2;
    }
    return is_mostly_parked && !is_first;
}

static bool is_stall(const struct parked *parked, struct watched_port *port, const struct candidate *candidate)
{
    const struct period *period = &candidate->period;
    const struct slow_request *request = &candidate->request;
    bool is_in_silence = silence_holds(&port->silence, period);
    bool is_unusual = request->flags & REQUEST_IS_UNUSUAL || (is_in_silence && silence_is_outage(&port->silence));
    bool is_long = request->ns >= SHORTEST_LONG_POLL_NS;
    bool has_call = has_long_call(&parked->calls, sizeof(struct period), period);
    if (request_is_unanswered(request) && !has_call)
        return is_unusual && is_long;
    return is_unusual || ((!has_long_polls(parked, port, period) || is_in_silence) && (!is_long || has_call));
}

/* Open requests that began close together are one stall, from its first on. Returns 0 for those of an earlier one. */
static uint64_t start_of_pile(struct pile *pile, const struct slowness *open)
{
    if (open->start > pile->latest_start + PILE_GAP_NS ||
        open->end > pile->seen_at + (UINT64_C(2) << PROBE_INTERVAL_BITS))
        *pile = (struct pile){open->start, open->start, 0};
    if (open->start + PILE_GAP_NS < pile->first_start)
        return 0;
    *pile =
        (struct pile){at_most(pile->first_start, open->start), at_least(pile->latest_start, open->start), open->end};
    return pile->first_start;
}

static void forget_past(struct parked *parked, uint64_t cut)
{
    parked->requests.count = 0;
    struct period *kept = parked->calls.items;
    size_t count = 0;
    ARRAY_FOR_EACH (const struct period, call, &parked->calls) {
        if (call->end + CALL_MEMORY_NS >= cut)
            kept[count++] = *call;
    }
    parked->calls.count = count;
    TABLE_FOR_EACH_REMOVABLE (struct watched_port, port, &parked->ports) {
        port->silence.piled_up = 0;
        if (port->seen_at + PORT_MEMORY_NS < cut)
            table_remove(&parked->ports, &(uint64_t){port->port});
    }
}

void parked_hand_over(struct parked *parked, struct schedule *schedule, uint64_t cut)
{
    parked->start = parked->start ? parked->start : cut;
    if (parked->requests.count)
        periods_sort(&parked->calls, sizeof(struct period));
    ARRAY_FOR_EACH (const struct candidate, candidate, &parked->requests) {
        struct watched_port *port = table_find(&parked->ports, &candidate->port);
        silence_take(&port->silence, &candidate->period);
    }
    ARRAY_FOR_EACH (const struct candidate, candidate, &parked->requests) {
        struct watched_port *port = table_find(&parked->ports, &candidate->port);
        struct slowness slow = slowness_of(&candidate->request, (uint32_t)candidate->port);
        if (!is_stall(parked, port, candidate))
            continue;
        slow.start = slow.is_open ? start_of_pile(&port->pile, &slow) : slow.start;
        if (slow.start)
            schedule_take(schedule, &slow);
    }
    forget_past(parked, cut);
}
