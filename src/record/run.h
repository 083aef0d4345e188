/* Runs perf and the command, and keeps the recording within its budget. */
#ifndef RECORD_RUN_H
#define RECORD_RUN_H

#include "record/recipe.h"
#include "record/targets.h"

struct outcome {
    int status;
    bool has_recording;
    uint64_t machine_softirq_ns;
};

struct outcome run_recording(const struct request *request, struct recipe *recipe, struct targets *targets);

#endif
