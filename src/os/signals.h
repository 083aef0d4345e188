/* Holds signals back, so that a command can end in good order and leave no draft. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#define STATUS_SIGNALLED 128

struct signals {
    int descriptor; /* is readable when a child has ended, too */
    sigset_t original_mask;
    sigset_t ignored; /* as by nohup */
};

/* Meanwhile a broken pipe or the limit on a file's size only fails the write. Exits if it has no descriptor. */
void signals_hold(struct signals *signals);
/* The same with one more, unless that is 0 */
void signals_hold_with(struct signals *signals, int other);
/* Drops those that have not been taken. */
void signals_release(struct signals *signals);
/* For a forked child: makes all as our parent had left it. */
void signals_restore(const struct signals *signals);

struct stop_request {
    int signal; /* SIGHUP, SIGINT or SIGTERM; 0 for any other */
    bool is_ignored;
    bool is_from_terminal;
    bool wants_save; /* by SIGUSR2, if that is held */
};

/* Does not block. */
struct stop_request signals_take(const struct signals *signals);
