/* Runs conversions side by side, and shows how far they are. */
#pragma once

#include "cli/convertjob.h"

#define MAX_PARALLEL 256

/* Returns the exit status. A signal ends the running jobs and leaves nothing of them. */
int run_batch(struct job *jobs, size_t job_count, size_t parallel, const struct arguments *parser_command);
