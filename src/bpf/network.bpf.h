/* Counts the machine's network work, whichever thread does it. Nothing here says who that was. */
#pragma once

#include "bpf/state.bpf.h"

#define NET_RX 3
/* From a rule's innermost function to the hook */
#define NETFILTER_DEPTH 16

static __always_inline void restart_polling(struct cpu_state *cpu, __u64 now, bool is_in_busy_loop)
{
    cpu->polling.since = now;
    cpu->polling.interrupt_ns = cpu->hardirq_ns + cpu->softirq_ns;
    cpu->polling.is_in_busy_loop = is_in_busy_loop;
}

static __always_inline void count_packets(struct cpu_state *cpu, int packets)
{
    cpu->counters[MACHINE_PACKETS] += packets;
    cpu->counters[MACHINE_TARGETS_PACKETS] += cpu->is_target && cpu->task == bpf_get_current_task() ? packets : 0;
}

/*
 * Only the end of a poll has a tracepoint. A NAPI thread does nothing else, so its poll began with the previous one's
 * end or with the switch. So did that of a busy loop, except for the loop's first.
 */
static __always_inline void end_poll(struct cpu_state *cpu, struct napi_struct *napi, int packets)
{
    __u64 now = bpf_ktime_get_ns();
    __u64 task = bpf_get_current_task();
    bool knows_start = cpu->task == task && (cpu->polling.is_in_busy_loop || (__u64)napi->thread == task);
    if (cpu->polling.since >= start_time && now < end_time) {
        __u64 interrupt_ns = cpu->hardirq_ns + cpu->softirq_ns - cpu->polling.interrupt_ns;
        __u64 ns = knows_start ? net_ns(cpu->polling.since, now, interrupt_ns) : 0;
        cpu->counters[MACHINE_POLLS]++;
        cpu->counters[MACHINE_POLL_NS] += ns;
        cpu->counters[MACHINE_TARGETS_POLL_NS] += cpu->is_target ? ns : 0;
        cpu->counters[MACHINE_UNTIMED_POLLS] += !knows_start && packets;
        count_packets(cpu, packets);
    }
    restart_polling(cpu, now, napi->state & NAPI_IN_BUSY_POLL);
}

/* For a tick of the clock. A firewall can slow a service down on another thread's time. */
static __always_inline void count_net_rx_tick(void *context, struct cpu_state *cpu, __u64 now)
{
    if (cpu->softirq.start < start_time || now >= end_time || cpu->softirq.vector != NET_RX || !netfilter_code->end)
        return;
    __u64 frames[NETFILTER_DEPTH] = {0};
    if (bpf_get_stack(context, frames, sizeof(frames), 0) <= 0)
        return;
    /* Without branches, for the verifier's sake: the top bit is set if start <= frame < end. */
    __u64 inside = 0;
    for (int range = 0; range < NETFILTER_RANGE_COUNT; range++) {
        for (int i = 0; i < NETFILTER_DEPTH; i++)
            inside |= ~(frames[i] - netfilter_code[range].start) & (frames[i] - netfilter_code[range].end);
    }
    cpu->counters[MACHINE_NET_RX_TICKS]++;
    cpu->counters[MACHINE_NETFILTER_TICKS] += inside >> 63;
}
