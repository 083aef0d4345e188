/* `record --last`: a flight recorder, which keeps the latest seconds in memory and saves them on demand. */
#pragma once

#include "flight/schedule.h"
#include "record/backend.h"

/* Prints the line about a saved file. If slowness has caused the save, that began at `since`. Else both are zero. */
typedef void save_teller(const char *path, const struct slowness *worst, uint64_t since);

/* Writes the last window into the session's draft, which it opens. */
struct outcome record_in_flight(struct session *session, save_teller *tell);
