#include "flight/triggers.h"

#include "base/saturate.h"
#include "decode/ownrequests.h"
#include "incidents/ports.h"
#include "incidents/rhythm.h"
#include "model/requests.h"

/* A port is judged by the requests that it has parked in about this time. */
#define PORT_MEMORY_NS UINT64_C(600000000000)
/* An open request that begins this long after all others on its port is a stall of its own. */
#define PILE_GAP_NS UINT64_C(60000000000)
/* A call ends shortly before its request. */
#define CALL_MEMORY_NS 500000000

struct watched_thread {
    uint64_t tid;
    struct rhythm rhythm;
    uint64_t stuck_since; /* by its oldest open request; 0 once it has moved on */
};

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

struct found {
    struct slowness slow;
    struct slow_request request; /* zeroed unless it was parked */
};

void triggers_deinit(struct triggers *triggers)
{
    table_deinit(&triggers->threads);
    table_deinit(&triggers->ports);
    array_deinit(&triggers->calls);
    array_deinit(&triggers->found);
}

static void add_found(struct triggers *triggers, struct slowness slow, const struct slow_request *parked)
{
    if (slow.end - slow.start < triggers->when_ns)
        return;
    struct found *found = array_append(&triggers->found, sizeof(*found));
    triggers->out_of_memory |= !found;
    if (found)
        *found = (struct found){slow, parked ? *parked : (struct slow_request){0}};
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
    bool is_parked = request_was_parked(request);
    struct watched_thread *reader = find_thread(triggers, request->reader);
    if (reader && !slow.is_open)
        reader->stuck_since = 0;
    else if (reader && !is_parked && request->ns >= triggers->when_ns)
        slow.start = reader->stuck_since = at_most(slow.start, reader->stuck_since ? reader->stuck_since : UINT64_MAX);
    add_found(triggers, slow, is_parked ? request : NULL);
}

static struct text list_of(const struct own_record *record)
{
    const char *list = record->slow_requests ? (const char *)record->slow_requests : "";
    return (struct text){list, list + record->slow_requests_size};
}

static void take_calls(struct triggers *triggers, const struct own_record *record)
{
    struct text rest = list_of(record);
    for (struct slow_request call; own_request_take(&rest, &call);) {
        if (call.ns < triggers->when_ns / 2)
            continue;
        struct period *kept = array_append(&triggers->calls, sizeof(*kept));
        triggers->out_of_memory |= !kept;
        if (kept)
            *kept = (struct period){call.start, call.start + call.ns, 0};
    }
}

static void note_silence(struct watched_port *port, uint64_t time)
{
    const struct silence silence = answers_silence(&port->answers, time);
    if (silence.period.end)
        port->silence.period = silence.period;
}

static void take_requests(struct triggers *triggers, const struct own_record *record)
{
    const uint64_t *values = record->values;
    struct watched_port *port = TABLE_OBTAIN(&triggers->ports, struct watched_port, &values[OWN_PORT]);
    triggers->out_of_memory |= !port;
    if (!port)
        return;
    port->seen_at = values[OWN_END];
    note_silence(port, values[OWN_START]);
    struct text rest = list_of(record);
    for (struct slow_request request; own_request_take(&rest, &request);) {
        if (!request_is_unanswered(&request))
            answers_take(&port->answers, request.start + request.ns, 1, request.ns);
        take_slow_request(triggers, &request, (uint32_t)port->port);
    }
    if (record->slow_requests_size)
        return;
    answers_take(&port->answers, values[OWN_END], values[OWN_COUNT], values[OWN_MAX_NS]);
    /* While the threshold is up, a slow one is only its sum's maximum. */
    add_found(triggers,
              (struct slowness){values[OWN_END] - values[OWN_MAX_NS], values[OWN_END], .port = (uint32_t)port->port},
              NULL);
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
        add_found(triggers, (struct slowness){stretch.start, stretch.end, 0, sample->place.tid, !sleeps.ns}, NULL);
}

void triggers_take(struct triggers *triggers, const struct own_sample *sample)
{
    const uint64_t *values = sample->record.values;
    if (sample->event == OWN_EVENT_REQUESTS)
        (values[OWN_FLAGS] & OWN_IS_UPSTREAM ? take_calls : take_requests)(triggers, &sample->record);
    else if (values[OWN_KIND] == OWN_KIND_TIMES && !(values[OWN_FLAGS] & OWN_THREAD_HAS_ENDED) &&
             sample->place.tid > 0 && sample->place.pid != triggers->recorder)
        take_times(triggers, sample);
}

/* A port that mostly has such a request open is meant to. A single one proves nothing. */
static bool has_long_polls(const struct triggers *triggers, struct watched_port *port, const struct slowness *slow)
{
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

static struct period period_of(const struct slowness *slow)
{
    return (struct period){slow->start, slow->end, 0};
}

static bool is_stall(const struct triggers *triggers, struct watched_port *port, const struct found *parked)
{
    const struct period period = period_of(&parked->slow);
    bool is_in_silence = silence_holds(&port->silence, &period);
    bool is_unusual =
        parked->request.flags & REQUEST_IS_UNUSUAL || (is_in_silence && silence_is_outage(&port->silence));
    bool is_long = parked->request.ns >= SHORTEST_LONG_POLL_NS;
    bool is_unanswered = request_is_unanswered(&parked->request);
    bool has_call = has_long_call(&triggers->calls, sizeof(struct period), &period);
    if (is_unanswered && !has_call)
        return is_unusual && is_long;
    return is_unusual || ((!has_long_polls(triggers, port, &parked->slow) || is_in_silence) && (!is_long || has_call));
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

static struct watched_port *port_of(const struct triggers *triggers, const struct found *found)
{
    return found->request.ns ? table_find(&triggers->ports, &(uint64_t){found->slow.port}) : NULL;
}

static void hand_over(const struct triggers *triggers, struct schedule *schedule, const struct found *found)
{
    struct watched_port *port = port_of(triggers, found);
    struct slowness slow = found->slow;
    if (port && !is_stall(triggers, port, found))
        return;
    if (port && slow.is_open)
        slow.start = start_of_pile(&port->pile, &found->slow);
    if (slow.start)
        schedule_take(schedule, &slow);
}

static void forget_past(struct triggers *triggers, uint64_t cut)
{
    triggers->found.count = 0;
    struct period *kept = triggers->calls.items;
    size_t count = 0;
    ARRAY_FOR_EACH (const struct period, call, &triggers->calls) {
        if (call->end + CALL_MEMORY_NS >= cut)
            kept[count++] = *call;
    }
    triggers->calls.count = count;
    TABLE_FOR_EACH_REMOVABLE (struct watched_port, port, &triggers->ports) {
        port->silence.piled_up = 0;
        if (port->seen_at + PORT_MEMORY_NS < cut)
            table_remove(&triggers->ports, &(uint64_t){port->port});
    }
}

void triggers_hand_over(struct triggers *triggers, struct schedule *schedule, uint64_t cut)
{
    triggers->start = triggers->start ? triggers->start : cut;
    if (triggers->found.count)
        periods_sort(&triggers->calls, sizeof(struct period));
    ARRAY_FOR_EACH (const struct found, found, &triggers->found) {
        struct watched_port *port = port_of(triggers, found);
        if (port)
            silence_take(&port->silence, (const struct period[]){period_of(&found->slow)});
    }
    ARRAY_FOR_EACH (const struct found, found, &triggers->found)
        hand_over(triggers, schedule, found);
    forget_past(triggers, cut);
}
