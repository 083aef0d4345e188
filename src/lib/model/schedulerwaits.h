/* The scheduler's waits, as the tracker finds them in a trace: blocked up to the wake-up, then in the run queue. */
#pragma once

#include "model/threads.h"
#include "model/wakeuplimit.h"

/* `is_early` for sched_waking, which can fire before the thread has left its CPU. Returns whether it slept. */
bool thread_wake(struct thread *thread, uint64_t time, bool is_early);

/* Sends the parts of a wait that lasted from `start` to `end`. */
void send_scheduler_wait(struct threads *threads, const struct thread *thread, const struct offcpu_place *start,
                         uint64_t end);
