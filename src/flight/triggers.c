#include "flight/triggers.h"

#include "base/saturate.h"
#include "decode/ownrequests.h"
#include "incidents/rhythm.h"
#include "model/requests.h"

/* A port is judged by the requests that it has parked in about this time. */
#define PORT_MEMORY_NS UINT64_C(600000000000)

struct watched_thread {
    uint64_t tid;
    struct rhythm rhythm;
    uint64_t stuck_since; /* by its oldest open request; 0 once it has moved on */
};

struct watched_port {
    uint64_t port;
    uint64_t since;
    uint64_t reach;
    uint64_t parked_ns;
};

struct found {
    struct slowness slow;
    bool may_be_long_poll;
};

void triggers_deinit(struct triggers *triggers)
{
    table_deinit(&triggers->threads);
    table_deinit(&triggers->ports);
    array_deinit(&triggers->found);
}

static void add_found(struct triggers *triggers, struct slowness slow, bool may_be_long_poll)
{
    if (slow.end - slow.start < triggers->when_ns)
        return;
    struct found *found = array_append(&triggers->found, sizeof(*found));
    triggers->out_of_memory |= !found;
    if (found)
        *found = (struct found){slow, may_be_long_poll};
}

static struct watched_thread *find_thread(const struct triggers *triggers, int32_t tid)
{
    return table_find(&triggers->threads, &(uint64_t){(uint32_t)tid});
}

void triggers_forget_thread(struct triggers *triggers, int32_t tid)
{
    table_remove(&triggers->threads, &(uint64_t){(uint32_t)tid});
}

/* The requests that pile up behind a stuck thread are no news. */
static void take_slow_request(struct triggers *triggers, const struct slow_request *request, uint32_t port)
{
    struct slowness slow = {request->start, request->start + request->ns, port, request->reader,
                            request->flags & REQUEST_IS_OPEN};
    struct watched_thread *reader = find_thread(triggers, request->reader);
    if (reader && !slow.is_open)
        reader->stuck_since = 0;
    else if (reader && request->ns >= triggers->when_ns)
        slow.start = reader->stuck_since = at_most(slow.start, reader->stuck_since ? reader->stuck_since : UINT64_MAX);
    add_found(triggers, slow, request_may_be_long_poll(request));
}

static void take_call(struct triggers *triggers, const struct slow_request *call)
{
    if (call->ns > triggers->call.end - triggers->call.start || call->start > triggers->call.end)
        triggers->call = (struct period){call->start, call->start + call->ns, 0};
}

static void take_requests(struct triggers *triggers, const struct own_record *record)
{
    const uint64_t *values = record->values;
    bool is_upstream = values[OWN_FLAGS] & OWN_IS_UPSTREAM;
    uint32_t port = (uint32_t)values[OWN_PORT];
    const char *list = (const char *)record->slow_requests;
    /* While the threshold is up, a slow one is only its sum's maximum. */
    if (!record->slow_requests_size) {
        if (!is_upstream)
            add_found(triggers, (struct slowness){values[OWN_END] - values[OWN_MAX_NS], values[OWN_END], .port = port},
                      false);
        return;
    }
    struct text rest = {list, list + record->slow_requests_size};
    for (struct slow_request request; own_request_take(&rest, &request);) {
        if (!is_upstream)
            take_slow_request(triggers, &request, port);
        else if (request.ns >= SHORTEST_LONG_POLL_NS / 2)
            take_call(triggers, &request);
    }
}

static struct idle_sleeps idle_sleeps_of(const uint64_t *values)
{
    if (values[OWN_FLAGS] & (OWN_IS_FOR_LOCK | OWN_IS_MUTEX | OWN_IS_BLOCKED))
        return (struct idle_sleeps){0};
    bool is_one_wait = values[OWN_COUNT] <= 1 && values[OWN_NS] == values[OWN_END] - values[OWN_START];
    return (struct idle_sleeps){values[OWN_START], values[OWN_END] - (is_one_wait ? values[OWN_RUN_QUEUE_NS] : 0),
                                values[OWN_NS] - values[OWN_RUN_QUEUE_NS] - values[OWN_IO_NS], values[OWN_COUNT],
                                (enum sleep_call)((values[OWN_FLAGS] & OWN_CALL_BITS) >> OWN_CALL_SHIFT)};
}

static void take_times(struct triggers *triggers, const struct own_sample *sample)
{
    const uint64_t *values = sample->record.values;
    bool is_open = values[OWN_FLAGS] & OWN_IS_OPEN;
    /* The thread of a snapshot may have ended since. */
    struct watched_thread *thread =
        is_open ? find_thread(triggers, sample->place.tid)
                : TABLE_OBTAIN(&triggers->threads, struct watched_thread, &(uint64_t){(uint32_t)sample->place.tid});
    triggers->out_of_memory |= !thread && !is_open;
    if (!thread)
        return;
    const struct idle_sleeps sleeps = idle_sleeps_of(values);
    if (sleeps.ns && !is_open)
        thread->stuck_since = 0;
    if (values[OWN_FLAGS] & OWN_SERVES_TCP || (!sleeps.ns && !is_open))
        return;

    struct rhythm rhythm = thread->rhythm;
    const struct period stretch =
        sleeps.ns ? rhythm_take(&rhythm, &sleeps) : (struct period){rhythm.woke_at, values[OWN_END], 0};
    /* An open sleep comes again when it ends. */
    if (!is_open)
        thread->rhythm = rhythm;
    if (stretch.end > stretch.start && rhythm_is_broken_by(&rhythm, stretch.end - stretch.start))
        add_found(triggers, (struct slowness){stretch.start, stretch.end, 0, sample->place.tid, !sleeps.ns}, false);
}

void triggers_take(struct triggers *triggers, const struct own_sample *sample)
{
    const uint64_t *values = sample->record.values;
    if (sample->event == OWN_EVENT_REQUESTS)
        take_requests(triggers, &sample->record);
    else if (values[OWN_KIND] == OWN_KIND_TIMES && !(values[OWN_FLAGS] & OWN_THREAD_HAS_ENDED) &&
             sample->place.tid > 0 && sample->place.pid != triggers->recorder)
        take_times(triggers, sample);
}

/* A port that mostly has such a request open is meant to. A single one proves nothing. */
static bool has_long_polls(struct triggers *triggers, const struct slowness *slow)
{
    struct watched_port *port = TABLE_OBTAIN(&triggers->ports, struct watched_port, &(uint64_t){slow->port});
    triggers->out_of_memory |= !port;
    if (!port)
        return false;
    bool is_first = !port->reach;
    if (is_first)
        port->since = at_least(triggers->start, saturating_difference(slow->start, PORT_MEMORY_NS / 10));
    port->parked_ns += saturating_difference(slow->end, at_least(slow->start, port->reach));
    port->reach = at_least(port->reach, slow->end);
    uint64_t elapsed_ns = saturating_difference(port->reach, port->since);
    bool is_mostly_parked = port->parked_ns > elapsed_ns / 2;
    if (elapsed_ns > PORT_MEMORY_NS) {
        port->since += elapsed_ns / 2;
        port->parked_ns /= 2;
    }
    return is_mostly_parked && !is_first;
}

static bool is_long_poll(struct triggers *triggers, const struct slowness *slow)
{
    uint64_t ns = slow->end - slow->start;
    return has_long_polls(triggers, slow) ||
           (ns >= SHORTEST_LONG_POLL_NS && period_overlap(&triggers->call, slow->start, slow->end) < ns / 2);
}

void triggers_hand_over(struct triggers *triggers, struct schedule *schedule, uint64_t cut)
{
    triggers->start = triggers->start ? triggers->start : cut;
    ARRAY_FOR_EACH (const struct found, found, &triggers->found) {
        if (!found->may_be_long_poll || !is_long_poll(triggers, &found->slow))
            schedule_take(schedule, &found->slow);
    }
    triggers->found.count = 0;
    TABLE_FOR_EACH_REMOVABLE (struct watched_port, port, &triggers->ports) {
        if (port->reach + PORT_MEMORY_NS < cut)
            table_remove(&triggers->ports, &(uint64_t){port->port});
    }
}
