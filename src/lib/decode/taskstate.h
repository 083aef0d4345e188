/* Why a thread leaves its CPU, by the prev_state of sched_switch and by its kernel stack. */
#pragma once

#include "model/span.h"

#define TASK_RUNNABLE 0
#define TASK_ASLEEP 1
#define TASK_UNINTERRUPTIBLE 2
#define UNKNOWN_TASK_STATE UINT32_MAX

/* Sets `is_guess` if an uninterruptible sleep is taken for I/O only because its stack cannot tell. */
enum activity reason_of_switch(uint32_t state, const struct offcpu_record *record, bool *is_guess);
