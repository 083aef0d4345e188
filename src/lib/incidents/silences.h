/* Tells a stall of parked requests from long polls by their port: it has answered briskly, and then nothing. */
#pragma once

#include "base/periods.h"

#include <stdbool.h>

/* Of one port. A zeroed one has had none. */
struct answers {
    uint64_t count;
    uint64_t latest;
    uint64_t longest_ns; /* of the last ten minutes or so */
    uint64_t longest_at;
};

struct silence {
    struct period period; /* empty if it is none */
    unsigned piled_up;
};

/* Takes a sum, or one request. */
void answers_take(struct answers *answers, uint64_t last, uint64_t count, uint64_t longest_ns);
/* The silence that has lasted until `time`. Ask before taking an answer of that time. */
struct silence answers_silence(const struct answers *answers, uint64_t time);

/* These two take a parked request. */
bool silence_holds(const struct silence *silence, const struct period *request);
void silence_take(struct silence *silence, const struct period *request);
/* Workers that have run out of jobs all begin to wait at once. In an outage, new requests go on coming. */
bool silence_is_outage(const struct silence *silence);
