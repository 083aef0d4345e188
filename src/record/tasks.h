/*
 * The threads that the collector has announced as targets. The kernel reports the names and mappings of every process,
 * and only those of these reach the file. What a process had before it became a target is read from /proc.
 */
#pragma once

#include "base/table.h"
#include "bpf/shared.h"
#include "perfdata/records.h"
#include "record/binaries.h"

/* Set the first two, and zero the rest. */
struct tasks {
    struct writer *writer;
    struct binaries *binaries;
    struct table threads;
    struct table processes;
    struct table cgroups;
    size_t described_binaries;
};

void tasks_deinit(struct tasks *tasks);

/* Does nothing for a thread that is known. Time 0 stands for before the start. */
void tasks_add_existing(struct tasks *tasks, const struct offcpu_place *place, const char name[COMM_SIZE]);
/* For the entries from ENTRY_FORKED on. */
void tasks_take_announcement(struct tasks *tasks, const struct offcpu_place *place, const struct entry *entry);
/* For any of the kernel's records but a sample. Only the time and the CPU of the place count. */
void tasks_take_record(struct tasks *tasks, const struct offcpu_place *place, const struct perf_event_header *record);
/* Writes the path of the thread's cgroup, unless that has been done. */
void tasks_name_cgroup(struct tasks *tasks, const struct identity *who);
