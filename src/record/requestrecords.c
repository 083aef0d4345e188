/* The transcriber's records of requests and upstream calls. */
#include "record/transcriber.h"

#include "base/saturate.h"
#include "decode/ownrequests.h"

#include <arpa/inet.h>
#include <string.h>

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

void transcribe_request_status(struct transcriber *transcriber, uint64_t time)
{
    const struct program *program = transcriber->program;
    struct request_losses *losses = &transcriber->request_losses;
    const struct request_losses *earlier = &transcriber->earlier_request_losses;
    *losses = (struct request_losses){.misses = transcriber->spares_kernel ? losses->misses
                                                                           : program_request_misses(program)};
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
