/* The copy of /proc/kallsyms that `hotspot-softirq record` leaves beside a recording. */
#ifndef OS_KALLSYMS_H
#define OS_KALLSYMS_H

#include <limits.h>
#include <stdbool.h>

#define SAVED_KALLSYMS_ENDING ".kallsyms"

/* A copy that is older than the recording belongs to an earlier one, and is not found. */
bool find_saved_kallsyms(const char *recording, char path[PATH_MAX]);

#endif
