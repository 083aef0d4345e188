/* Reads a perf recording or ftrace text into a summary. */
#pragma once

#include "cli/command.h"
#include "offcpuwaits.h"

/* A zeroed one can be deinitialized. */
struct reading {
    struct offcpu_ledger *ledger;
    struct offcpu_survey *survey;
    const struct offcpu_statement *summary;
};

/* "-" is standard input, and `waits` may be NULL. Prints the error and returns false on failure. */
bool reading_init(struct reading *reading, const char *path, const struct offcpu_query *query,
                  const struct offcpu_wait_query *waits, const struct pass_options *options);
void reading_deinit(struct reading *reading);
