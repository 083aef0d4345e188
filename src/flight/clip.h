/* Cuts a run, a wait or a lock wait down to its part within a window of time. */
#pragma once

#include "decode/ownculprits.h"
#include "perfdata/records.h"

/* The sample is one interval, which overlaps the window. Its culprits may then lie in `room`. */
void clip_sample(struct own_sample *sample, uint64_t from, uint64_t to, unsigned char room[OWN_CULPRITS_SIZE]);
