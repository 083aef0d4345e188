/* The options and events that `record` gives to perf. */
#pragma once

#include "record/ratelimiter.h"
#include "record/request.h"
#include "record/system.h"

#define MAX_LIMITERS 2

struct perf_command {
    struct arguments arguments; /* perf's command line, without what is to be recorded */
    struct rate_limiter limiters[MAX_LIMITERS];
    size_t limiter_count;
};

/* Prints the error and returns false if the kernel lacks an event that was asked for. */
bool perf_command_init(struct perf_command *command, const struct request *request, const struct system *system,
                       const char *output);
void perf_command_deinit(struct perf_command *command);

/* Our own events, without any that the user has added. */
size_t perf_command_event_count(const struct perf_command *command);
