/* Reads ftrace text from a file that can be read more than once. */
#ifndef CLI_TRACEFILE_H
#define CLI_TRACEFILE_H

#include "cli/unpack.h"
#include "offcpuledger.h"

/* Also replays the text if the ledger needs that. Returns NULL without a failure if the file is no trace at all. */
struct offcpu_survey *read_trace_file(int descriptor, struct offcpu_ledger *ledger, struct failure *failure);

#endif
