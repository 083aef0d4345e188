/* Finds the requests and stretches that take as long as --when says, by the rules of the report's incidents. */
#pragma once

#include "flight/parked.h"
#include "record/transcript.h"

/* Set the first two, and zero the rest. */
struct triggers {
    uint64_t when_ns;
    int32_t recorder; /* our pid: saving must not cause a save */

    struct table threads;
    struct array found; /* of struct slowness */
    struct parked parked;
    bool out_of_memory;
};

void triggers_deinit(struct triggers *triggers);

/* Takes any sample, also those of a snapshot. */
void triggers_take(struct triggers *triggers, const struct own_sample *sample);
void triggers_forget_thread(struct triggers *triggers, int32_t tid);
/* Call it at each cut. The first is the start. */
void triggers_hand_over(struct triggers *triggers, struct schedule *schedule, uint64_t cut);
