/* Tells the thread tracker what each event shows. */
#ifndef OFFCPU_DECODE_TRACKING_H
#define OFFCPU_DECODE_TRACKING_H

#include "decode/event.h"

/* Sets the event's ordinal, its thread and `repeats_switch`. */
int track_event(struct threads *threads, struct event *event);

#endif
