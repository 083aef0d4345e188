/* What the user asked `record` for. */
#pragma once

#include "os/arguments.h"

#include <stdbool.h>

#define DEFAULT_MAX_RATE 4000
#define DEFAULT_PERIOD 101
#define DEFAULT_FREQUENCY 997

struct request {
    const char *perf;
    const char *output;
    char **command; /* or NULL */
    struct arguments perf_options;
    bool has_ring_size;   /* perf's -m */
    bool has_clock;       /* perf's -k */
    bool omits_build_ids; /* perf's -B */
    bool omits_binaries;  /* perf's -B or -N */

    /* At most one of these is set. */
    const char *pids;
    const char *tids;
    const char *cpus;
    bool all_cpus;
    bool has_other_target; /* perf's --uid or --cgroup */

    unsigned long max_rate;
    unsigned long period; /* 0 to adapt */
    unsigned long frequency;
    bool exact;
    bool hardirqs;
    bool locks;
    bool dry_run;
    bool wants_help;
};

/* Prints the error and returns false about bad usage. */
bool request_parse(struct request *request, int argc, char **argv);
void request_deinit(struct request *request);

/* Otherwise the command itself is what is recorded. */
bool request_has_target(const struct request *request);
