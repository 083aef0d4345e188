/* Tells which parked requests are stalls, and which are long polls or need no answer: see incidents/ports.h. */
#pragma once

#include "base/array.h"
#include "base/table.h"
#include "decode/ownformat.h"
#include "flight/schedule.h"

/* A zeroed one is empty. */
struct parked {
    uint64_t start;
    struct table ports;
    struct array calls;    /* the periods of the latest slow ones */
    struct array requests; /* since the latest cut */
};

void parked_deinit(struct parked *parked);

/* Takes each record of requests or calls. Returns false when out of memory. */
bool parked_take(struct parked *parked, const struct own_record *record, uint64_t when_ns);
/* Call it at each cut. The first is the start. */
void parked_hand_over(struct parked *parked, struct schedule *schedule, uint64_t cut);
