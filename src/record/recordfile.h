/* Writes a transcript whose stacks are unwound as a perf.data, with the names of its addresses. */
#pragma once

#include "record/collection.h"
#include "symbols/kernelnames.h"
#include "symbols/names.h"

struct record_file {
    struct writer writer;
    struct names names; /* the caller adds them */
    struct kernel_names kernel;
};

/* For a zeroed file. It must not move afterwards, and has to be closed. */
struct transcript record_file_transcript(struct record_file *file);
/* Takes the events and the kernel's code from an open collection. It writes nothing. */
void record_file_prepare(struct record_file *file, const struct collection *collection);
/* These three return false on failure, and writer.error says why. */
bool record_file_open(struct record_file *file, const char *path);
/* `is_whole` is false if the caller has run out of memory. */
bool record_file_save(struct record_file *file, uint64_t end, bool is_whole);
/* Saves nothing. */
bool record_file_close(struct record_file *file);

/* For the readers that look for build IDs only in the header. The path must last. */
void record_file_list_binary(struct record_file *file, const char *path, const struct build_id *id);
