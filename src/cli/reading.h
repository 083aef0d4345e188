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

/* "-" is standard input. Takes over the ledger, which is NULL when out of memory. Prints the error on failure. */
bool reading_init(struct reading *reading, const char *path, struct offcpu_ledger *ledger,
                  const struct pass_options *options);
void reading_deinit(struct reading *reading);
