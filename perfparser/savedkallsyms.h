/* The copy of /proc/kallsyms that `hotspot-softirq record` leaves beside a recording. The header is C, for that. */
#ifndef SAVEDKALLSYMS_H
#define SAVEDKALLSYMS_H

#include <limits.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SAVED_KALLSYMS_ENDING ".kallsyms"

/* A copy that is older than the recording belongs to an earlier one, and is not found. */
bool find_saved_kallsyms(const char *recording, char path[PATH_MAX]);

#ifdef __cplusplus
}
#endif

#endif
