/* Shows the intervals. It has a thread of its own, so that a slow terminal or pipe cannot make the collector lose any.
 */
#pragma once

#include "os/signals.h"
#include "output/live.h"
#include "top/interval.h"
#include "top/top.h"

#include <pthread.h>
#include <stdatomic.h>

struct viewer {
    const struct top_options *options;
    struct screen *screen; /* NULL unless it draws on a terminal */
    FILE *keyboard;
    pthread_t thread;
    int mailbox[2]; /* a pipe of intervals, which the thread frees */
    atomic_uint waiting_count;
    atomic_bool has_quit;
    int error; /* an errno */

    struct live_view view;
    struct live_interval *shown;
};

/* Before the command starts, so that it does not take the keys. */
void viewer_init(struct viewer *viewer, const struct top_options *options);
/* Prints the error and returns false on failure. */
bool viewer_start(struct viewer *viewer);
/* Shows what is left, and restores the terminal. Prints the error and returns false if the output has failed. */
bool viewer_finish(struct viewer *viewer, const struct signals *signals);

bool viewer_has_room(const struct viewer *viewer);
void viewer_show(struct viewer *viewer, struct live_interval *interval);
/* By a key, or because nobody reads the output any more. */
bool viewer_has_quit(const struct viewer *viewer);
