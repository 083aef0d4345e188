/* The kernel's symbols that `hotspot-softirq record` leaves beside a recording, or in it. */
#pragma once

#include "os/errors.h"

#include <limits.h>

#define SAVED_KALLSYMS_ENDING ".kallsyms"

/* Goes by the name alone. */
bool locate_saved_kallsyms(const char *recording, char path[PATH_MAX]);

/*
 * `descriptor` is the recording as spool() gives it. A copy is found only if it has the kernel where the recording
 * has it. If there is one that does not, `mismatch` says so.
 */
bool find_saved_kallsyms(const char *recording, int descriptor, char path[PATH_MAX], struct failure *mismatch);

/* Whether the list at `path` has the kernel where the recording has it. */
bool kallsyms_fit_recording(const char *path, int descriptor);

/*
 * A BPF recording holds the symbols that it needs. This copies them into a file in memory, and gives that file's path.
 * Returns its descriptor, or -1 if there are none.
 */
int open_embedded_kallsyms(int descriptor, char path[PATH_MAX]);
