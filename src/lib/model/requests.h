/* Requests, upstream calls, and the incidents that slow ones make. */
#pragma once

#include "model/slowrequest.h"

#include <stdbool.h>
#include <stdint.h>

struct thread;

/* A port of the targets, or an upstream. Equal ones have the same address. */
struct endpoint {
    const char *address; /* of an upstream; NULL if unknown, as is its port then */
    uint32_t port;
    uint32_t is_upstream;
};

#define ENDPOINT_NAME_SIZE 128
/* Such as "port 80", "10.0.0.1:80" or "[::1]:80" */
const char *endpoint_name(const struct endpoint *endpoint, char room[ENDPOINT_NAME_SIZE]);

/* What a span of requests has, beside their count and their time */
struct request_details {
    const struct endpoint *endpoint;
    const struct slow_request *slow; /* or NULL for a sum, whose span runs from its first answer to its last */
    uint64_t queued_ns;
    uint64_t merged; /* during which the client sent more */
    unsigned shift;  /* a sum's buckets are of the lengths shifted right by this */
};

struct incident {
    uint64_t start;
    uint64_t end;
    const struct endpoint *endpoint; /* NULL for a stretch of a thread that serves no TCP request */
    const struct thread *thread;     /* that has read its first request; NULL if it is unknown */
    uint64_t request_count;
    uint64_t dropped_count; /* of those, closed without an answer */
    uint64_t longest_ns;
    uint64_t usual_ns; /* of such a thread's stretches */
    bool is_open;      /* at the end of the recording */
    bool is_window;    /* no incident, but a thread's worst half second, which is explained in the same way */
    bool is_unusual;   /* for one of its connections */

    /* Of its softirqs */
    uint64_t own_softirq_ns;
    uint64_t softirq_ticks;
    uint64_t netfilter_ticks;
};

static inline uint64_t incident_ns(const struct incident *incident)
{
    return incident->end - incident->start;
}

static inline bool incident_lacks_answers(const struct incident *incident)
{
    return incident->is_open || incident->dropped_count;
}

static inline uint64_t request_read_at(const struct slow_request *request)
{
    return request->start + ((uint64_t)request->queued << REQUEST_UNIT_BITS);
}

/* When its reader turned to other work, or else its end */
static inline uint64_t request_left_at(const struct slow_request *request)
{
    uint64_t ns = ((uint64_t)request->queued + request->held) << REQUEST_UNIT_BITS;
    /* Each of the two is rounded down. */
    return request->start + (request->ns - ns < 2 << REQUEST_UNIT_BITS ? request->ns : ns);
}

static inline uint64_t request_resumed_at(const struct slow_request *request)
{
    return request->start + request->ns - ((uint64_t)request->resumed << REQUEST_UNIT_BITS);
}

static inline bool request_is_unanswered(const struct slow_request *request)
{
    return request->flags & (REQUEST_IS_OPEN | REQUEST_WAS_DROPPED);
}

/* From this length on, one that nothing explains is taken for a long poll. */
#define SHORTEST_LONG_POLL_NS 1000000000

static inline bool request_may_be_long_poll(const struct slow_request *request)
{
    return request_was_parked(request) && !(request->flags & REQUEST_IS_UNUSUAL);
}
