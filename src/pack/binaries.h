/* Adds a recording's binaries, with their debug files, and its JIT maps to a pack. */
#pragma once

#include "pack/archive.h"
#include "symbols/processes.h"

struct gathering {
    struct pack_archive *pack;
    struct processes *processes;
    bool has_names; /* the recording, so it needs these files only for lines and inlined functions */

    struct arguments missing; /* a line for each */
    size_t binary_count;
    size_t debug_file_count;
    size_t jit_map_count;
};

void gather_binary(struct gathering *gathering, const struct binary *binary);
void gather_jit_map(struct gathering *gathering, const struct process *process);
