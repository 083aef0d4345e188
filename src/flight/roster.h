/*
 * The threads and mappings at one moment. It takes the transcript up to there, and can then introduce them as a
 * recording would that started at that moment.
 */
#pragma once

#include "record/transcript.h"
#include "symbols/kernelnames.h"

/* Set the first, and zero the rest. */
struct roster {
    struct kernel_names *kernel; /* is told of the kernel's code that comes and goes */

    struct table threads;
    struct table processes;
    struct array files; /* of struct mapped_file *, which the processes' regions point to */
    size_t swept_count;
    bool out_of_memory;
};

void roster_deinit(struct roster *roster);

/* It ignores the samples, the losses, the cgroups and the cuts. */
struct transcript roster_transcript(struct roster *roster);
void roster_introduce(const struct roster *roster, const struct transcript *to);
