/* Appends perf's records, in the layout that features.h declares. */
#pragma once

#include "perfdata/samplestack.h"
#include "perfdata/writer.h"

struct own_sample {
    struct offcpu_place place;
    enum own_event event;
    uint64_t period;
    uint64_t cgroup;
    struct own_record record;
    struct sample_stack stack;
};

void write_clock_sample(struct writer *writer, const struct offcpu_place *place, uint64_t period,
                        const struct sample_stack *stack);
void write_own_sample(struct writer *writer, const struct own_sample *sample);

void write_kernel_mapping(struct writer *writer, const char *start_name, uint64_t start, uint64_t end);
void write_mapping(struct writer *writer, const struct offcpu_place *place, const struct mapping *mapping);
void write_name(struct writer *writer, const struct offcpu_place *place, const char *name, bool is_exec);
/* `type` is PERF_RECORD_FORK or _EXIT. */
void write_task(struct writer *writer, const struct offcpu_place *place, uint32_t type, int32_t parent_pid,
                int32_t parent_tid);
void write_cgroup(struct writer *writer, uint64_t id, const char *path);
void write_loss(struct writer *writer, const struct offcpu_place *place, uint64_t count);
