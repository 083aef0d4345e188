/* Finds a recording's binaries, with their debug files, and its JIT maps, and adds them to a pack. */
#pragma once

#include "os/arguments.h"
#include "pack/archive.h"
#include "pack/needs.h"

#include <time.h>

struct gathering {
    struct pack_archive *pack;
    const char *sysroot;            /* or NULL */
    struct arguments debug_folders; /* the user's, and perf's caches */
    time_t recording_end;
    bool is_from_running_kernel;

    struct arguments missing; /* a line for each */
    size_t binary_count;
    size_t debug_file_count;
    size_t jit_map_count;
};

void gather_binary(struct gathering *gathering, const struct needed_binary *binary);
void gather_jit_map(struct gathering *gathering, const struct needed_process *process);
