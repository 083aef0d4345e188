/* Names the call chains of a recording, by its own names alone. */
#pragma once

#include "base/lists.h"
#include "base/texts.h"
#include "offcpuledger.h"
#include "perfdata/fields.h"
#include "perfdata/mapping.h"
#include "symbols/kernelsymbols.h"
#include "symbols/recordednames.h"

/* Set the first two, and zero the rest. */
struct stacks {
    const struct recorded_names *names;
    const struct kernel_symbols *kernel;
    const struct stored_sample *sample; /* that is being fed */
    bool is_in_kernel;

    struct table processes;
    struct table binaries;
    struct table frame_ids;
    struct array frames; /* of struct offcpu_frame, by id */
    struct lists lists;
    struct texts texts;
    struct array result;
    bool out_of_memory;
};

void stacks_deinit(struct stacks *stacks);

void stacks_map(struct stacks *stacks, const struct mapping *mapping);
/* A `parent_pid` of 0 is for an exec. */
void stacks_start_process(struct stacks *stacks, int32_t pid, int32_t parent_pid);

struct offcpu_unwinder stacks_unwinder(struct stacks *stacks);
bool stacks_lack_memory(const struct stacks *stacks);
