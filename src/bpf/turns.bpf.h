/* Notes when a thread turns from one piece of work to the next: see model/slowrequest.h. */
#pragma once

#include "bpf/state.bpf.h"

/* A longer gap is kept for as long as it took. */
static __always_inline void take_turn(struct turns *turns, __u64 now)
{
    __u64 gap_ns = turns->latest && now > turns->latest ? now - turns->latest : 0;
    if (gap_ns >= settings.slow_request_ns / 2) {
        __u64 kept_ns = turns->gap_end - gap_start(turns);
        if (gap_ns > kept_ns / 4 || now - turns->gap_end > kept_ns) {
            turns->gap_end = now;
            turns->gap = request_units(gap_ns);
        }
    }
    turns->latest = now;
}

/* Its wait for a CPU is part of what comes next. */
static __always_inline void end_rest(struct followed_thread *thread, __u64 now)
{
    if (!settings.slow_request_ns || !thread->turns.latest || !is_resting(thread))
        return;
    take_turn(&thread->turns, thread->since);
    thread->turns.latest = thread->woken_at ? thread->woken_at : now;
}

/* The start of the work that ends in an answer now, or 0 if that began before `earliest`. */
static __always_inline __u64 turn_before(const struct turns *turns, __u64 earliest, __u64 now)
{
    __u64 start = gap_start(turns);
    bool follows_gap = start >= earliest && now - turns->gap_end < (turns->gap_end - start) / 8;
    return follows_gap ? start : turns->latest >= earliest ? turns->latest : 0;
}
