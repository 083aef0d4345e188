/* Takes the collector's transcript, and makes a file of it on a second thread. */
#pragma once

#include "record/recordfile.h"
#include "record/relay.h"
#include "record/tasks.h"

/* A zeroed one is closed. */
struct file_sink {
    struct relay relay;
    atomic_bool has_failed; /* file.writer.error says why, once the sink is closed */

    /* The second thread's */
    struct tasks tasks;
    struct record_file file;
    size_t described_binaries;
};

/* The sink must not move afterwards, and has to be closed. The caller prepares and opens its file. */
struct transcript file_sink_init(struct file_sink *sink, struct processes *processes);
/* Saves nothing. Returns false if anything has failed. */
bool file_sink_close(struct file_sink *sink);

/* No later record is older than those so far. */
void file_sink_end_round(struct file_sink *sink);
/* Unless it is the last, a save is skipped while the names are so large that writing them would take too long. */
void file_sink_save(struct file_sink *sink, uint64_t end, bool is_last);
