/* The transcriber's records of the requests and upstream calls that are unanswered at an end. */
#include "record/transcriber.h"

#include "base/periods.h"
#include "base/saturate.h"

/* Of each sort, at each end of an interval. They only add to an incident's count. */
#define MAX_OPEN_REQUESTS 4096

struct open_call {
    struct period period;
    int32_t sender;
};

struct open_requests {
    struct transcriber *transcriber;
    uint64_t end;
    struct table readers;
    struct array calls;
};

struct known_reader {
    uint64_t key; /* its id, or the port that it has served */
    const struct followed_thread *thread;
};

static const struct followed_thread *thread_at(const struct table *readers, uint64_t key)
{
    const struct known_reader *reader = table_find(readers, &key);
    return reader ? reader->thread : NULL;
}

static void note_reader(struct table *readers, uint64_t key, const struct followed_thread *thread)
{
    struct known_reader *reader = thread ? TABLE_OBTAIN(readers, struct known_reader, &key) : NULL;
    if (reader)
        reader->thread = thread;
}

static uint64_t key_of_port(const struct connection *connection)
{
    return UINT64_C(1) << 32 | connection->port;
}

static void list_readers(struct table *readers, const struct snapshot *snapshot)
{
    ARRAY_FOR_EACH (const struct followed_thread, thread, &snapshot->threads)
        note_reader(readers, (uint32_t)thread->who.tid, thread->who.flags & SERVES_TCP ? thread : NULL);
    ARRAY_FOR_EACH (const struct connection, connection, &snapshot->connections) {
        if (connection->role == ROLE_ACCEPTED)
            note_reader(readers, key_of_port(connection), thread_at(readers, (uint32_t)connection->reader_tid));
    }
}

static bool is_long_enough(const struct open_requests *open, const struct slow_request *request)
{
    return request->ns >= SHORTEST_INCIDENT_NS && request->ns >= open->transcriber->slow_request_ns;
}

static void send_open(const struct open_requests *open, const struct connection *connection,
                      const struct slow_request *request)
{
    struct entry entry = {.amounts = {.start = open->end, .end = open->end},
                          .count = 1,
                          .endpoint = label_of(connection),
                          .slow_requests = {*request}};
    entry.endpoint.is_list = true;
    transcribe_requests(open->transcriber, open->end, &entry, OWN_IS_OPEN);
}

static void send_call(struct open_requests *open, const struct connection *connection)
{
    uint64_t start = at_least(connection->start, open->transcriber->first_start);
    const struct slow_request call = {start, saturating_difference(open->end, start), .flags = REQUEST_IS_OPEN,
                                      .reader = connection->reader_tid};
    if (!connection->start || !is_answer_due(connection) || !is_long_enough(open, &call))
        return;
    struct open_call *listed = array_append(&open->calls, sizeof(*listed));
    if (listed)
        *listed = (struct open_call){{connection->start, open->end, 0}, call.reader};
    send_open(open, connection, &call);
}

/* As a proxy does, right after the read */
static bool was_passed_on(const struct open_requests *open, const struct connection *connection)
{
    PERIODS_FOR_EACH(const struct open_call, call, &open->calls, connection->read_at,
                     connection->read_at + SHORTEST_INCIDENT_NS)
    {
        if (call->period.start < connection->read_at)
            break;
        if (call->sender == connection->reader_tid)
            return true;
    }
    return false;
}

/*
 * Unanswered bytes may need no answer. They count if their thread has taken no turn since, so that it cannot have dealt
 * with them, or if their connection or a call suggests that they do. A new connection has no reader yet, and goes by
 * another on its port.
 */
static struct slow_request open_request_of(const struct open_requests *open, const struct connection *connection)
{
    const struct followed_thread *reader =
        thread_at(&open->readers, connection->reader ? (uint32_t)connection->reader_tid : key_of_port(connection));
    uint64_t end = open->end;
    uint64_t start = connection->start ? connection->start : connection->arrivals[0].time;
    uint64_t read_at = connection->start ? connection->read_at : end;
    if (!reader || !start || start >= end || read_at > end)
        return (struct slow_request){0};
    uint64_t left_at = turn_after(reader, connection->start ? read_at : start + SHORTEST_INCIDENT_NS / 2, end);
    if (left_at < end && !(connection->start && (is_answer_due(connection) || was_passed_on(open, connection))))
        return (struct slow_request){0};

    bool is_unusual = is_answer_due(connection) && is_quick_so_far(connection, start);
    start = at_least(start, open->transcriber->first_start);
    read_at = at_least(read_at, start);
    const struct slow_request request = {start,
                                         end - start,
                                         request_units(read_at - start),
                                         request_units(at_least(at_most(left_at, end), read_at) - read_at),
                                         .flags = REQUEST_IS_OPEN | (is_unusual ? REQUEST_IS_UNUSUAL : 0),
                                         .reader = reader->who.tid};
    return left_at >= end || request_was_parked(&request) ? request : (struct slow_request){0};
}

void transcribe_open_requests(struct transcriber *transcriber, const struct snapshot *snapshot, uint64_t end)
{
    struct open_requests open = {transcriber, end, {0}, {0}};
    list_readers(&open.readers, snapshot);
    ARRAY_FOR_EACH (const struct connection, connection, &snapshot->connections) {
        if (connection->role != ROLE_ACCEPTED && open.calls.count < MAX_OPEN_REQUESTS)
            send_call(&open, connection);
    }
    periods_sort(&open.calls, sizeof(struct open_call));

    /* Apart, so that long polls crowd out no request of a stuck thread. */
    size_t counts[2] = {0};
    ARRAY_FOR_EACH (const struct connection, connection, &snapshot->connections) {
        if (connection->role != ROLE_ACCEPTED)
            continue;
        const struct slow_request request = open_request_of(&open, connection);
        if (is_long_enough(&open, &request) && counts[request_was_parked(&request)]++ < MAX_OPEN_REQUESTS)
            send_open(&open, connection, &request);
    }
    table_deinit(&open.readers);
    array_deinit(&open.calls);
}
