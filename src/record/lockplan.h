/* Finds the locks of a request in the running kernel. */
#pragma once

#include "bpf/program.h"
#include "record/lockrequest.h"
#include "symbols/kernelsymbols.h"

/* A zeroed one is for a recording without locks. */
struct lock_plan {
    const struct lock_request *request;
    struct kernel_symbols variables;
    uint64_t status_flags;
};

/* Sets the program's options. Prints the error and returns false if the kernel has no such lock. */
bool lock_plan_init(struct lock_plan *plan, const struct lock_request *request, struct program_options *options);
void lock_plan_deinit(struct lock_plan *plan);
