/* The list of the kernel's symbols that `record` leaves beside a recording. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#define SAVED_KALLSYMS_ENDING ".kallsyms"

/* Goes by the name alone. */
bool locate_saved_kallsyms(const char *recording, char path[PATH_MAX]);
