/* Converts one recording. The output gets its name only when it is whole and on disk. */
#pragma once

#include "cli/stream.h"
#include "os/arguments.h"
#include "os/output.h"

#include <sys/types.h>

struct job {
    const char *input;
    const char *output;
    const char *debug_path; /* the user's, or NULL */

    struct output draft;
    int unpacked; /* the copy of a packed input, or -1 */
    struct unpacked *pack;
    FILE *messages; /* the parser's */
    pid_t parser;
    int stream;
    int error;
    struct stream_progress progress;
};

/* Returns false on failure. Either way, job_finish() must follow. */
bool job_start(struct job *job, const struct arguments *parser_command);
/* Reads once. Returns false when the job is ready to be finished. */
bool job_copy(struct job *job);
/* Passes on the parser's messages, and prints a failure. Returns whether the output was written. */
bool job_finish(struct job *job);
