/* The running kernel's vdso for programs like ours. */
#pragma once

#include "record/buildid.h"

/* Returns the descriptor of a copy, or -1. */
int open_own_vdso(void);
/* The text is empty if it has none. */
struct build_id own_vdso_id(void);
