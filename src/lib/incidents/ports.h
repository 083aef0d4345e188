/* Judges the slow requests to a port by its others: which are slow for it, and which are its long polls. */
#pragma once

#include "incidents/silences.h"
#include "model/source.h"

#define LENGTH_CLASSES 65

/* A request that may be part of an incident, an upstream call, or a stretch of a thread */
struct suspect {
    struct period period;
    struct slow_request request;
    const struct endpoint *endpoint; /* NULL for a stretch */
    size_t group;                    /* from 1; 0 if it is in none */
    bool is_slow;                    /* enough for an incident */
    bool is_passenger; /* it was waiting for something else when the incident came, and so does not explain that */
};

struct port {
    const struct endpoint *endpoint;
    uint64_t counts[LENGTH_CLASSES]; /* by the number of bits in the length */
    struct answers answers;
    struct array silences;
};

/* Takes the spans that feed FEEDS_REQUESTS. Returns false for want of memory, as does the next. */
bool port_take(struct port *port, const struct span *span);
/* Sets `is_slow` for its requests, which are by their starts. `calls` are sorted suspects. */
bool port_judge(struct port *port, struct suspect *first, const struct suspect *end, const struct array *calls,
                struct period recording);

/* Whether a call began within the request, and took over half of its time. `calls` are sorted periods. */
bool has_long_call(const struct array *calls, size_t item_size, const struct period *request);
