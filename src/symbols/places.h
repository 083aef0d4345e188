/* Reaches files as a recorded process saw them. Each function that opens gives a regular file, or -1. */
#pragma once

#include "perfdata/mapping.h"

#include <sys/types.h>
#include <time.h>

/* No link below the root leads out of it. A root of "" is ours. */
__attribute__((format(printf, 2, 3))) int open_below(const char *root, const char *format, ...);
/* The same for a folder, as a descriptor of O_PATH */
int open_folder_below(const char *root, const char *path);
/* Follows no link, since anyone can put one into /tmp. */
int open_in_folder(int folder, const char *name);
/* The very file that a running process has mapped, even if that is deleted. It needs CAP_SYS_ADMIN. */
int open_mapped_file(const struct mapping *mapping);

struct running_process {
    char root[32];  /* empty if it is ours */
    long inner_pid; /* in its own PID namespace */
    uid_t user;
    time_t start; /* to within 2 s */
};

/* Returns false if it has ended, or has started after `recording_end` and so is another. That may be 0 for never. */
bool find_running_process(int32_t pid, time_t recording_end, struct running_process *process);
bool read_memory_of(int32_t pid, void *bytes, size_t size, uint64_t address);
