/* What a way of recording has to provide. */
#pragma once

#include "os/clock.h"
#include "os/errors.h"
#include "os/signals.h"
#include "record/targets.h"
#include "symbols/processes.h"

#include <stdint.h>

struct session {
    const struct request *request;
    struct targets targets; /* the back end adds a command that it starts */
    const char *output;     /* a draft; or the request's own, for a stream or a dry run */
    struct draft *draft;
    struct signals signals;     /* held, except in a dry run */
    struct processes processes; /* with their binaries, which the back end opens */
};

struct outcome {
    int status;     /* for `record` to exit with */
    bool has_begun; /* or else the output is worth nothing */
    bool has_kernel_symbols;
    uint64_t machine_softirq_ns;
    struct moment start; /* of the time for which all events were on */
    struct moment end;
    bool is_complete; /* the file has those two already, and its names */

    /* The back end has measured the softirq time of the targets, and that of the machine. */
    bool has_totals;
    bool is_lower_bound;
    uint64_t softirq_ns;

    struct failure unavailable; /* if set, it has neither started nor printed anything, and another may try */
};

/* Records the targets into the output, and prints its own errors. */
typedef struct outcome backend(struct session *session);

backend record_with_bpf;
backend record_with_perf;

struct collection;
/* Waits for the command, and gives the outcome its status. Only with BPF. */
void close_collection(struct collection *collection, struct outcome *outcome);
