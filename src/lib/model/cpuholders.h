/* Shares a wait for a CPU among the threads that ran there meanwhile, by the sched_switch samples of whole CPUs. */
#pragma once

#include "model/threads.h"

#define MAX_HOLDERS 32

struct cpu_holders {
    struct cpu_holder {
        const struct thread *thread;
        uint64_t ns;
    } items[MAX_HOLDERS];
    size_t count;
    uint64_t idle_ns;
};

/* `next` may be NULL. */
void cpu_holders_note_switch(struct threads *threads, const struct offcpu_place *place, const struct thread *previous,
                             const struct thread *next);
/* For a wait that has just ended on the span's CPU. Returns false if that CPU's switches were not recorded. */
bool cpu_holders_find(const struct threads *threads, const struct span *wait, struct cpu_holders *holders);
