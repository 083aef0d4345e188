/* Copies of the running kernel's vdso. Both return a descriptor, or -1. */
#pragma once

#include "perfdata/mapping.h"

/* That of programs like ours */
int open_own_vdso(void);
/* That of a running process. A 32-bit one has another. */
int open_vdso_of(const struct mapping *mapping);
