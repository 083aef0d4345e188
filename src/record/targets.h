/* The processes, threads or CPUs that are recorded. */
#ifndef RECORD_TARGETS_H
#define RECORD_TARGETS_H

#include "record/request.h"

#include <sys/types.h>

/* Arrays of int. */
struct targets {
    struct array pids;
    struct array tids;
    struct array cpus;
};

/* Complains and returns false if the request names something that is not there. */
bool targets_init(struct targets *targets, const struct request *request);
void targets_deinit(struct targets *targets);

void targets_add_process(struct targets *targets, pid_t pid);
void targets_add_options(const struct targets *targets, const struct request *request, struct arguments *arguments);

#endif
