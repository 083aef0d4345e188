/* The files that a recording's stacks can need: what its processes have mapped as code. */
#pragma once

#include "base/texts.h"
#include "pack/records.h"
#include "record/buildid.h"

struct needed_binary {
    const char *path; /* as its processes know it */
    struct build_id id;
    uint64_t inode;    /* 0 if unknown */
    struct array pids; /* of int32_t */
};

struct needed_process {
    uint64_t pid;
    bool has_generated_code;
};

/* A zeroed one is empty. */
struct needs {
    struct array binaries;
    struct table processes;
    bool out_of_memory;

    struct texts texts;
    struct table binary_numbers;
    struct table header_ids; /* by path */
};

void needs_deinit(struct needs *needs);

/* Call this first. */
void needs_take_header(struct needs *needs, const struct perf_file *file);
/* A record_visitor */
void needs_take_record(void *context, const struct perf_event_header *record);
/* The text is empty if the header has none. */
struct build_id needs_kernel_id(struct needs *needs);
/* Gives the binaries the build IDs that only the header has. */
void needs_finish(struct needs *needs);
