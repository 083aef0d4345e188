/* What the user asked `record` for. */
#pragma once

#include "os/arguments.h"

#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_MAX_RATE 4000
#define DEFAULT_PERIOD 101
#define DEFAULT_FREQUENCY 997
#define DEFAULT_SLOW_NS 100000
#define DEFAULT_STACK_SIZE 8192
/* A sample must fit into one compressed record. */
#define MAX_STACK_SIZE 49152

enum backend_choice {
    BACKEND_AUTO,
    BACKEND_BPF,
    BACKEND_PERF,
};

struct request {
    enum backend_choice backend;
    char *const *command_line;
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
    const char *cgroup;
    bool has_other_target; /* perf's --uid */

    unsigned long max_rate;
    unsigned long period; /* 0 to adapt */
    unsigned long frequency;
    unsigned long stack_size; /* BPF only, as is the next */
    uint64_t slow_ns;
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
