/* The transcriber's records of requests and upstream calls. */
#include "record/transcriber.h"

#include "base/saturate.h"
#include "decode/ownrequests.h"

#include <arpa/inet.h>
#include <string.h>

/* At each end of an interval. They only add to an incident's count. */
#define MAX_OPEN_REQUESTS 4096

static const char *address_text(const struct endpoint_label *endpoint, char room[INET6_ADDRSTRLEN])
{
    struct in6_addr address;
    memcpy(&address, endpoint->address, sizeof(address));
    if (IN6_IS_ADDR_UNSPECIFIED(&address))
        return "";
    return IN6_IS_ADDR_V4MAPPED(&address) ? inet_ntop(AF_INET, &endpoint->address[3], room, INET6_ADDRSTRLEN)
                                          : inet_ntop(AF_INET6, &address, room, INET6_ADDRSTRLEN);
}

void transcribe_requests(struct transcriber *transcriber, uint64_t time, const struct entry *entry, uint64_t flags)
{
    const struct endpoint_label *endpoint = &entry->endpoint;
    char address[INET6_ADDRSTRLEN];
    struct own_record record = {{
                                    [OWN_FLAGS] = flags | (endpoint->is_upstream ? OWN_IS_UPSTREAM : 0),
                                    [OWN_START] = entry->amounts.start,
                                    [OWN_END] = entry->amounts.end,
                                    [OWN_NS] = entry->amounts.ns,
                                    [OWN_COUNT] = entry->count,
                                    [OWN_MIN_NS] = entry->min_ns,
                                    [OWN_MAX_NS] = entry->max_ns,
                                    [OWN_PORT] = endpoint->port,
                                    [OWN_QUEUED_NS] = entry->amounts.queued_ns,
                                    [OWN_MERGED] = entry->amounts.merged,
                                    [OWN_SHIFT] = endpoint->shift,
                                },
                                .name = address_text(endpoint, address)};
    record.name_length = strlen(record.name);
    unsigned char room[HISTOGRAM_SIZE];
    _Static_assert(sizeof(room) >= (size_t)SLOW_REQUESTS_PER_ENTRY * OWN_REQUEST_SIZE, "it has either");
    if (endpoint->is_list) {
        unsigned char *end = room;
        for (size_t i = 0; i < entry->count && i < SLOW_REQUESTS_PER_ENTRY; i++)
            end = own_request_append(end, &entry->slow_requests[i]);
        record.slow_requests = room;
        record.slow_requests_size = (size_t)(end - room);
    } else {
        transcribe_histogram(entry, room, &record);
    }
    transcribe_threadless(transcriber, OWN_EVENT_REQUESTS, time, &record);
}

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

/*
 * Unanswered bytes may need no answer. They count only if their thread has taken no turn since, so that it cannot have
 * dealt with them. A new connection has no reader yet, and goes by another on its port.
 */
static struct slow_request open_request_of(const struct connection *connection, const struct table *readers,
                                           uint64_t from, uint64_t end)
{
    const struct followed_thread *reader =
        thread_at(readers, connection->reader ? (uint32_t)connection->reader_tid : key_of_port(connection));
    uint64_t start = connection->start ? connection->start : connection->arrivals[0].time;
    uint64_t read_at = connection->start ? connection->read_at : end;
    if (connection->role != ROLE_ACCEPTED || !reader || !start || start >= end || read_at > end ||
        turn_after(reader, connection->start ? read_at : start + SHORTEST_INCIDENT_NS / 2, end) < end)
        return (struct slow_request){0};
    start = at_least(start, from);
    read_at = at_least(read_at, start);
    return (struct slow_request){start,
                                 end - start,
                                 request_units(read_at - start),
                                 request_units(end - read_at),
                                 .flags =
                                     REQUEST_IS_OPEN | (is_quick_so_far(connection, start) ? REQUEST_IS_UNUSUAL : 0),
                                 .reader = reader->who.tid};
}

void transcribe_open_requests(struct transcriber *transcriber, const struct snapshot *snapshot, uint64_t end)
{
    struct table readers = {0};
    ARRAY_FOR_EACH (const struct followed_thread, thread, &snapshot->threads)
        note_reader(&readers, (uint32_t)thread->who.tid, thread->who.flags & SERVES_TCP ? thread : NULL);
    ARRAY_FOR_EACH (const struct connection, connection, &snapshot->connections) {
        if (connection->role == ROLE_ACCEPTED)
            note_reader(&readers, key_of_port(connection), thread_at(&readers, (uint32_t)connection->reader_tid));
    }
    size_t count = 0;
    ARRAY_FOR_EACH (const struct connection, connection, &snapshot->connections) {
        const struct slow_request request = open_request_of(connection, &readers, transcriber->first_start, end);
        if (request.ns >= SHORTEST_INCIDENT_NS && request.ns >= transcriber->slow_request_ns &&
            count++ < MAX_OPEN_REQUESTS)
            transcribe_requests(transcriber, end,
                                &(struct entry){.amounts = {.start = end, .end = end},
                                                .count = 1,
                                                .endpoint = {.port = connection->port, .is_list = true},
                                                .slow_requests = {request}},
                                OWN_IS_OPEN);
    }
    table_deinit(&readers);
}

void transcribe_request_status(struct transcriber *transcriber, uint64_t time)
{
    const struct program *program = transcriber->program;
    struct request_losses *losses = &transcriber->request_losses;
    const struct request_losses *earlier = &transcriber->earlier_request_losses;
    *losses = (struct request_losses){.misses = program_request_misses(program)};
    uint64_t highest_ns = transcriber->slow_request_ns;
    for (const struct cpu_state *cpu = program->cpus; cpu < program->cpus + program->cpu_count; cpu++) {
        losses->connections += cpu->lost_connections;
        for (size_t i = 0; i < sizeof(cpu->request_budgets) / sizeof(*cpu->request_budgets); i++)
            highest_ns = at_least(highest_ns, cpu->request_budgets[i].highest_slow_ns);
    }
    transcribe_threadless(transcriber, OWN_EVENT_REQUEST_STATUS, time,
                          &(struct own_record){{
                                                   [OWN_COUNT] = saturating_difference(losses->misses, earlier->misses),
                                                   [OWN_SLOW_NS] = transcriber->slow_request_ns,
                                                   [OWN_MAX_NS] = highest_ns,
                                                   [OWN_LOST_CONNECTIONS] = losses->connections - earlier->connections,
                                               },
                                               .name = ""});
}
