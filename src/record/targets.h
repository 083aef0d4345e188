/* The processes, threads or CPUs that are recorded. */
#pragma once

#include "record/request.h"

#include <limits.h>
#include <sys/types.h>

/* The arrays hold int. */
struct targets {
    struct array pids;
    struct array tids;
    struct array cpus;
    uint64_t cgroup; /* its id, or 0 */
    char cgroup_path[PATH_MAX];
    char cgroup_folder[PATH_MAX];
};

/* Prints the error and returns false if the request names something that is not there. */
bool targets_init(struct targets *targets, const struct request *request);
void targets_deinit(struct targets *targets);

void targets_add_process(struct targets *targets, pid_t pid);
void targets_add_options(const struct targets *targets, const struct request *request, struct arguments *arguments);
