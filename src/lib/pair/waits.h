/*
 * Pairs the begin of a lock wait with its end.
 *
 * A thread's waits nest, also at one address. A mutex begins anew at each change between spinning and sleeping, and
 * those phases make one wait.
 */
#pragma once

#include "pair/state.h"

int waits_begin(struct pairer *pairer, struct pair_thread *thread, const struct event *event);
int waits_end(struct pairer *pairer, struct pair_thread *thread, const struct event *event);

void waits_switch_out(struct pairer *pairer, struct pair_thread *thread);
void waits_leave_interrupt(struct pairer *pairer, struct pair_thread *thread, const struct interval *interrupt);
/* Any record that shows who is running can show that a spin has ended unseen. */
void waits_check_cpu(struct pairer *pairer, const struct event *event);
void waits_drop(struct pairer *pairer, struct pair_thread *thread, enum offcpu_reason reason);

/* Counts the waits that are truly still open up to the end of the recording, and drops the others. */
void waits_finish(struct pairer *pairer, struct pair_thread *thread);
