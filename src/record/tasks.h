/*
 * The threads that the collector has announced as targets. The kernel reports the names and mappings of every process,
 * and only those of these reach the file. What a process had before it became a target is read from /proc.
 */
#pragma once

#include "base/table.h"
#include "record/binaries.h"
#include "record/transcript.h"

/* Set the first three, and zero the rest. */
struct tasks {
    struct writer *writer;
    struct binaries *binaries;
    struct build_id vdso_id;
    struct table threads;
    struct table processes;
    struct table cgroups;
    size_t described_binaries;
};

void tasks_deinit(struct tasks *tasks);

/* Writes all that it takes. */
struct transcript tasks_transcript(struct tasks *tasks);
