/* Chooses the one function of a stack that says most about who caused an interrupt. */
#pragma once

#include "offcpuledger.h"

/* `frames` has the innermost first. Empty if the caller is unknown. */
const char *caller_among(const struct offcpu_frame *frames, size_t count);
/* The same, but empty in place of a stub or the kernel's function. */
const char *named_caller_among(const struct offcpu_frame *frames, size_t count);
