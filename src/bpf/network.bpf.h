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

/*
 * How many of a poll's packets the network stack has taken on this CPU. With RPS, a device's poll only hands them to a
 * backlog, whose poll has them again. GRO can hold some back until after the poll's tracepoint.
 */
static __always_inline __u32 delivered_packets(struct cpu_state *cpu, __u32 polled)
{
    const struct softnet_data *queues = (const void *)cpu_variable(cpu, settings.to_softnet_data);
    if (!queues)
        return polled;
    __u32 processed = BPF_CORE_READ(queues, processed);
    /* A bond, a bridge or a VLAN makes the kernel count a packet again. */
    __u32 delivered = smaller(processed - cpu->polling.processed, polled + cpu->polling.held_back);
    cpu->polling.held_back = smaller(polled, polled + cpu->polling.held_back - delivered);
    cpu->polling.processed = processed;
    return delivered;
}

static __always_inline void count_packets(struct cpu_state *cpu, __u32 packets)
{
    cpu->counters[MACHINE_PACKETS] += packets;
    cpu->counters[MACHINE_TARGETS_PACKETS] += cpu->is_target && cpu->task == bpf_get_current_task() ? packets : 0;
}

/*
 * Only the end of a poll has a tracepoint. A NAPI thread does nothing else, so its poll began with the previous one's
 * end or with the switch. So did that of a busy loop, except for the loop's first.
 */
static __always_inline void end_poll(struct cpu_state *cpu, struct napi_struct *napi, __u32 packets)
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
static __noinline void count_net_rx_tick(void *context, struct cpu_state *cpu, __u64 now)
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
