/* Chooses the one function of a stack that says most about who caused an interrupt. */
#pragma once

#include "offcpuledger.h"

/* `frames` has the innermost first. Empty if the caller is unknown. */
const char *caller_among(const struct offcpu_frame *frames, size_t count);
