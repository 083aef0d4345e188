/* The live view on a terminal. */
#pragma once

#include "output/live.h"

#include <signal.h>

struct screen;

/* Returns NULL if the terminal cannot draw in place. */
struct screen *screen_open(FILE *keyboard);
/* Leaves the terminal as it was. Takes NULL too. */
void screen_close(struct screen *screen);
/* Fills the set with the signals whose handlers draw. */
const sigset_t *screen_signals(sigset_t *set);

/* Returns false when out of memory. */
bool screen_draw(struct screen *screen, const struct live_view *view);
/* Does not block. Returns false if the user quits. */
bool screen_take_keys(struct screen *screen, struct live_view *view);
