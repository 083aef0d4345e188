/* Picks the few functions of a stack that tell a reader where the program was. */
#pragma once

#include "base/texts.h"
#include "offcpuledger.h"

/*
 * One kernel function, the one call into a library that the program made, and the program's own functions. Without
 * user frames, more of the kernel's. Both `frames` and the result have the innermost first; ';' joins the result's.
 * NULL if no frame tells anything.
 */
const char *stack_line_of(struct texts *texts, const struct offcpu_frame *frames, size_t count);
/* All of the program's own functions and then that call, the outermost first. NULL if there is none. */
const char *stack_path_of(struct texts *texts, const struct offcpu_frame *frames, size_t count);
