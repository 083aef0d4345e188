/* Holds a transcript in memory, to be played later. It has addresses of code, and so never leaves the program. */
#pragma once

#include "record/transcript.h"

/* Set the first three, and zero the rest. */
struct tape {
    void *owner;
    /* Sets `at` and `end` this far apart or further. Returns false when out of memory. */
    bool (*make_room)(void *owner, size_t size);
    bool (*takes_dump)(void *owner);

    unsigned char *at; /* aligned for words */
    unsigned char *end;
};

struct transcript tape_transcript(struct tape *tape);
/* Has this called in order with the transcript. */
void tape_call(struct tape *tape, void (*function)(void *context, uint64_t value), void *context, uint64_t value);

/* `next` may lack the takers of samples, ticks, losses, parents, cgroups and cuts. */
void tape_play(struct bytes messages, const struct transcript *next);
