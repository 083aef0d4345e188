/* What the user asked `record` for. */
#pragma once

#include "os/arguments.h"
#include "record/lockrequest.h"

#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_MAX_RATE 4000
#define DEFAULT_PERIOD 101
#define DEFAULT_FREQUENCY 997
#define DEFAULT_SLOW_NS 100000
#define DEFAULT_SLOW_REQUEST_NS 1000000
#define DEFAULT_KEPT_FILES 10
#define MAX_KEPT_FILES 10000
/* The kernel allows no more. A dump is only as large as its stack. */
#define MAX_STACK_SIZE 65528
/* A stored sample must fit into one compressed record. */
#define MAX_KEPT_STACK_SIZE 49152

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
    bool thins_clock;         /* in a long recording, since the user has not chosen the frequency */
    unsigned long stack_size; /* BPF only, as are the next six */
    uint64_t slow_ns;
    uint64_t slow_request_ns;
    uint64_t last_ns; /* 0 unless it is a flight recorder */
    uint64_t when_ns; /* or 0 */
    uint64_t kept_files;
    bool omits_requests;
    bool keeps_dumps;
    bool exact;
    bool hardirqs;
    struct lock_request locks;
    bool dry_run;
    bool wants_help;
};

/* Prints the error and returns false about bad usage. */
bool request_parse(struct request *request, int argc, char **argv);
void request_deinit(struct request *request);

/* The options that `top` has too */
enum {
    OPTION_SLOW = 256,
    OPTION_SLOW_REQUEST,
    OPTION_NO_REQUESTS,
    OPTION_LOCKS,
    FIRST_OWN_OPTION,
};
#define COMMON_SHORT_OPTIONS "p:t:C:aG:F:Y:L:J:"
/* clang-format off */
#define COMMON_LONG_OPTIONS \
    {"pid", required_argument, NULL, 'p'}, {"tid", required_argument, NULL, 't'}, \
    {"cpu", required_argument, NULL, 'C'}, {"all-cpus", no_argument, NULL, 'a'}, \
    {"cgroup", required_argument, NULL, 'G'}, {"freq", required_argument, NULL, 'F'}, \
    {"slow", required_argument, NULL, OPTION_SLOW}, {"locks", no_argument, NULL, OPTION_LOCKS}, \
    {"slow-request", required_argument, NULL, OPTION_SLOW_REQUEST}, \
    {"no-requests", no_argument, NULL, OPTION_NO_REQUESTS}, \
    {"type-filter", required_argument, NULL, 'Y'}, {"lock-filter", required_argument, NULL, 'L'}, \
    {"inject-delay", required_argument, NULL, 'J'}
/* clang-format on */

/* At most the kernel's limit, which it lowers by itself where samples take long. */
unsigned long allowed_frequency(unsigned long wanted);

/* Both print the error and return false about bad usage. */
bool request_take_common_option(struct request *request, int option, const char *value);
bool request_check_targets(const struct request *request, const char *command_name);

/* Otherwise the command itself is what is recorded. */
bool request_has_target(const struct request *request);
