/*
 * Saves windows as FILE.YYYYMMDDhhmmss, each in a child process. That has the history as it was at the fork, so neither
 * a slow disk nor the reading of the file holds the recorder up, and all of its memory is given back.
 */
#pragma once

#include "flight/flight.h"
#include "flight/keeper.h"

/* Set the first two, and zero the rest. */
struct saves {
    const struct request *request;
    save_teller *tell;

    struct saved_files *files; /* shared with the children */
    pid_t child;               /* or 0 */
};

/* Prints the error and returns false if no file could be saved there. */
bool saves_open(struct saves *saves);
/* Waits for the child. */
void saves_close(struct saves *saves);

/* No other thread may be at work, and no child. A failure is printed. */
void saves_start(struct saves *saves, struct keeper *keeper, const struct window *window);
/* If the child has just ended, returns its CPU time. Else 0. */
uint64_t saves_reap(struct saves *saves, bool waits);
