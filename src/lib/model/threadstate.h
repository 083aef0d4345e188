/*
 * The one tracker of whether a thread is on a CPU. Pairing, scaling and the threads' times all read it.
 *
 * The stretch between two records of a thread counts as running or as off-CPU only if both records agree, and none
 * was lost in between on a CPU where the thread may have been. Otherwise its activity is unknown.
 */
#pragma once

#include "model/threads.h"

enum thread_change {
    THREAD_STARTS,
    THREAD_IS_SAMPLED,
    THREAD_IS_PREVIOUS, /* in a sched_switch sample, which comes before both switch records and so sets the time */
    THREAD_IS_NEXT,
    THREAD_SWITCHES_OUT,
    THREAD_SWITCHES_IN,
    THREAD_ENDS,
};

void thread_change(struct threads *threads, struct thread *thread, enum thread_change change,
                   const struct offcpu_place *place);
void threads_note_loss(struct threads *threads, struct thread *thread, uint32_t cpu);
/* Sends the activities up to the end of the recording. */
void threads_finish(struct threads *threads);

static inline bool thread_is_switched_out(const struct thread *thread)
{
    return thread->state == THREAD_LEAVING || thread->state == THREAD_OFF_CPU;
}

/* Whether records may be missing from that CPU's ring, or from the thread's, after the record with that ordinal. */
bool thread_has_loss_since(const struct threads *threads, const struct thread *thread, uint32_t cpu, uint64_t ordinal);
/* These include the current stretch. Without switch records, the run time is all that is not known to be off-CPU. */
uint64_t thread_run_ns(const struct threads *threads, const struct thread *thread, uint64_t now);
uint64_t thread_switched_out_ns(const struct thread *thread, uint64_t now);
