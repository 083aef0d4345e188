/* Runs conversions side by side, and shows how far they are. */
#ifndef CONVERT_BATCH_H
#define CONVERT_BATCH_H

#include "convert/job.h"

#define MAX_PARALLEL 256

/* Returns the exit status. A signal ends the running jobs and leaves nothing of them. */
int run_batch(struct job *jobs, size_t job_count, size_t parallel, const struct words *parser_command);

#endif
