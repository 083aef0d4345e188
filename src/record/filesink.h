/* Takes the collector's transcript, and makes a file of it on a second thread. */
#pragma once

#include "record/relay.h"
#include "record/tasks.h"
#include "symbols/kernelnames.h"

/* A zeroed one is closed. */
struct file_sink {
    struct relay relay;
    atomic_bool has_failed; /* writer.error says why, once the sink is closed */

    /* The second thread's */
    struct tasks tasks;
    struct writer writer;
    struct names names;
    struct kernel_names kernel;
    struct table cgroups;
    size_t described_binaries;
};

/* The sink must not move afterwards, and has to be closed. */
struct transcript file_sink_init(struct file_sink *sink, struct processes *processes);
/* Set the clock, the events and the command line in the writer's description first. */
bool file_sink_open(struct file_sink *sink, const char *path, const struct kernel_symbols *functions);
/* Saves nothing. Returns false if anything has failed. */
bool file_sink_close(struct file_sink *sink);

/* No later record is older than those so far. */
void file_sink_end_round(struct file_sink *sink);
/* Unless it is the last, a save is skipped while the names are so large that writing them would take too long. */
void file_sink_save(struct file_sink *sink, uint64_t end, bool is_last);
