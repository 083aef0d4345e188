/* Reads a perf recording or ftrace text into a summary. */
#pragma once

#include "base/texts.h"
#include "cli/command.h"
#include "cli/timerange.h"
#include "model/provenance.h"
#include "offcpuwaits.h"

/* What a reading must know of the filters, beside the ledger's query. */
struct report_filters {
    struct time_range time;
    size_t incident;      /* its number, or 0 */
    struct array options; /* of printable texts, as "--pid 7" */
};

/* A zeroed one can be deinitialized. */
struct reading {
    struct offcpu_ledger *ledger;
    struct offcpu_survey *survey;
    const struct offcpu_statement *summary;
    const struct report_filters *filters;
    struct provenance provenance;
    struct texts texts; /* of the provenance */
};

/* NULL when out of memory */
struct offcpu_ledger *new_ledger_for_incidents(void);

/* "-" is standard input. Takes over the ledger, which is NULL when out of memory. Prints the error on failure. */
bool reading_init(struct reading *reading, const char *path, struct offcpu_ledger *ledger,
                  const struct pass_options *options, const struct report_filters *filters);
void reading_deinit(struct reading *reading);
