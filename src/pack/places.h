/* Opens files as a recorded process saw them. Each function returns a descriptor of a regular file, or -1. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* No link below the root leads out of it. A root of "" is ours. */
__attribute__((format(printf, 2, 3))) int open_below(const char *root, const char *format, ...);

struct process_root {
    char path[32];
};

/* Returns false if the process has ended, has our root, or started after the recording and so is another. */
bool find_process_root(int32_t pid, time_t recording_end, struct process_root *root);

/* A JIT in a container names its map after the id that it has there. */
int open_jit_map(int32_t pid, time_t recording_end);
