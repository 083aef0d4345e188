/* Reads ftrace text from a file that can be read more than once. */
#pragma once

#include "cli/unpack.h"
#include "offcpuledger.h"

/* Runs the second pass too if the query needs it. Returns NULL without a failure if the file is no trace at all. */
struct offcpu_survey *read_trace_file(int descriptor, struct offcpu_ledger *ledger, struct failure *failure);
