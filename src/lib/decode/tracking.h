/* Tells the thread tracker what each event shows. */
#pragma once

#include "decode/event.h"

/* Sets the event's ordinal, its thread, the id of a reaped thread, and `repeats_switch`. */
int track_event(struct threads *threads, struct event *event);
