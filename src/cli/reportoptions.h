/* The command line of `report`. */
#pragma once

#include "aggregate/change.h"
#include "base/array.h"
#include "cli/reading.h"
#include "offcpuwaits.h"

enum format {
    FORMAT_TABLE,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_FOLDED,
    FORMAT_LKP,
    FORMAT_HTML,
    FORMAT_TRACE,
    FORMAT_WALL, /* folded, with --wall */
};

enum filter {
    FILTER_CPUS,
    FILTER_TIDS,
    FILTER_PIDS,
    FILTER_CGROUPS,
    FILTER_LOCK_TYPES,
    FILTER_LOCKS,
    FILTER_LOCK_FRAMES,
    FILTER_COUNT,
};

struct report_options {
    struct offcpu_query query;
    struct offcpu_wait_query waits; /* its size is 0 if the format has no use for them */
    struct pass_options pass;
    enum format format;
    const char *recordings[2 * MAX_RUNS];
    size_t recording_count;
    size_t before_count; /* with --diff: the rest are those after */
    const char *output;
    size_t top;
    size_t max_threads;
    bool is_full;
    bool shows_histograms;
    bool wants_wall;
    bool has_time;
    bool wants_help;

    struct array filters[FILTER_COUNT]; /* the query's items */
    struct report_filters narrowing;
    struct texts texts; /* of its options */
};

extern const char report_usage[];

/* Prints the error and returns false on bad usage. Splits the arguments in place. */
bool report_options_init(struct report_options *options, int argc, char **argv);
void report_options_deinit(struct report_options *options);
