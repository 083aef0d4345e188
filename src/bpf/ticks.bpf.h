/* Sends the clock's ticks. In a long recording, or on a machine that sends too many stacks, one stands for several. */
#pragma once

#include "bpf/threads.bpf.h"

/* 4 and 32 s of a busy CPU */
#define FULL_RATE_TICKS 4096
#define HALF_RATE_TICKS 32768

static __always_inline bool waits_for_lock(void)
{
    const struct lock_cpu *locks = this_lock_cpu();
    const struct followed_thread *thread = find_thread(bpf_get_current_task_btf());
    return (locks && locks->spin_depth) || (thread && thread->lock_depth);
}

/* Readers take a long interval without ticks for a stall of the virtual CPU. */
static __always_inline bool needs_every_tick(const struct cpu_state *cpu, __u64 now)
{
    __u64 early = now - settings.tick_ns / 2;
    return (cpu->softirq.start && cpu->softirq.start < early) || (cpu->irq_depth && cpu->irqs[0].start < early) ||
           (settings.has_locks && waits_for_lock());
}

static __always_inline void send_tick(void *context, struct cpu_state *cpu, __u64 now)
{
    __u32 shift = READ_ONCE(cpu->stack_shift);
    __u64 ticks = ++cpu->ticks;
    if (settings.thins_clock)
        shift = larger(shift, ticks > HALF_RATE_TICKS ? 2 : ticks > FULL_RATE_TICKS);
    if (shift && needs_every_tick(cpu, now))
        shift = 0;
    struct dump_note note;
    if ((cpu->ticks & ((1U << shift) - 1)) == 0)
        send_with_stack(context, &note, sizeof(note), shift);
}
