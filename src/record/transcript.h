/* Where the collector's output goes, once it has the form of the file's records: into a file, a tape, or the live view.
 */
#pragma once

#include "bpf/shared.h"
#include "perfdata/records.h"

/* What a pointer leads to is valid only during the call. */
struct transcript {
    void *context;
    void (*take_sample)(void *context, const struct own_sample *sample);
    void (*take_tick)(void *context, const struct offcpu_place *place, uint64_t period,
                      const struct sample_stack *stack);
    void (*take_loss)(void *context, const struct offcpu_place *place, uint64_t count);

    /* A target that may not have been announced. Time 0 stands for before the start. */
    void (*take_thread)(void *context, const struct offcpu_place *place, const char name[COMM_SIZE]);
    /* The entries from ENTRY_FORKED on */
    void (*take_announcement)(void *context, const struct offcpu_place *place, const struct entry *entry);
    /* The kernel's other records, which can be of any process. Only the time and the CPU of the place count. */
    void (*take_record)(void *context, const struct offcpu_place *place, const struct perf_event_header *record);
    /* Of a process that a target of the same name had forked before the start. It may be NULL. */
    void (*take_parent)(void *context, int32_t pid, int32_t parent_pid);
    /* Only tasks.h sends these two. They may be NULL. */
    void (*take_mapping)(void *context, const struct offcpu_place *place, const struct mapping *mapping);
    void (*take_cgroup)(void *context, uint64_t id, const char *path);
    /* Only for `record --last`: the totals up to this time have come, and no record of a later one. */
    void (*take_cut)(void *context, uint64_t time);
};
