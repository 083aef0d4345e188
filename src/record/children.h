/* The two processes that `record` runs: the user's command, and perf. */
#pragma once

#include "os/arguments.h"
#include "os/signals.h"

#include <stdbool.h>

struct child {
    pid_t pid;  /* 0 before it starts and after it is reaped */
    int status; /* as a shell would give it */
};

/* Returns whether the child is gone. */
bool child_reap(struct child *child);

/* perf would share its standard error with the command, so we start that ourselves. It waits until it is released. */
struct workload {
    struct child child;
    int gate;
};

/* Both start functions return false and set errno on failure. */
bool workload_start(struct workload *workload, char *const *command, const struct signals *signals, bool keeps_stdout);
/* Unless it is to run, it ends. */
void workload_release(struct workload *workload, bool runs);
/* Takes a signal, and passes a request to stop on. Returns true for one of those, and when the command has ended. */
bool workload_take_signal(struct workload *workload, struct stop_request request);
/* Once it has ended: returns false if its program could not be started. */
bool workload_close(struct workload *workload);

struct perf {
    struct child child;
    int control[2];
    int acknowledgements[2];
    int output;   /* for its standard output, or -1 for ours */
    int messages; /* its standard error, or -1 */
    char line[4096];
    size_t line_length;
};

bool perf_start(struct perf *perf, struct arguments *arguments, const struct signals *signals);
void perf_close(struct perf *perf);

/* perf acknowledges each command. `event` may be "". */
void perf_send(const struct perf *perf, const char *verb, const char *event);
/* Both read once, and may block. */
size_t perf_read_acknowledgements(const struct perf *perf);
void perf_relay_messages(struct perf *perf);
