/* Names what a softirq was doing when a clock sample hit it. */
#pragma once

#include "offcpu.h"

/* `inner_frames` lie inside the kernel's loop over the vectors. The name is valid until the next look-up. */
const char *handler_of(const struct offcpu_record *record, size_t inner_frames, uint64_t vector);
