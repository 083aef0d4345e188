/* Unwinds and names a recording that is finished, and writes it anew without its stack dumps. */
#pragma once

#include "perfdata/recording.h"
#include "symbols/kernelnames.h"
#include "symbols/names.h"
#include "symbols/processes.h"

/* Set the first four, and zero the rest. */
struct stripping {
    const struct recording *recording;
    struct processes *processes; /* they may hold binaries already */
    struct kernel_names *kernel; /* NULL unless the recording is of the running kernel */
    bool keeps_dumps;            /* so it only gains names */

    struct recorded_names *own_names; /* if it has any, they stay */
    struct names names;
    enum walk_end end;
};

/* Follows all processes through the recording, and opens their binaries. Returns false when out of memory. */
bool stripping_survey(struct stripping *stripping);
/* Takes a stream for each part of the recording, and flushes them. */
bool stripping_write(struct stripping *stripping, FILE *const *outputs, struct failure *failure);
void stripping_deinit(struct stripping *stripping);
