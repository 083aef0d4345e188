/*
 * Splits a softirq's time into the thread's own and what has landed on it.
 *
 * A softirq begins as the thread's own if that raised it first, in a system call or in one of its own softirqs. But
 * NET_RX polls whatever is waiting, so it can turn from one to the other as it runs: at a poll of a network card, and
 * at each packet where several CPUs feed one queue, as with RPS. The hooks for packets cost too much for the machines
 * that have no such queue, so the loader attaches them only once `wants_packets` is set.
 */
#pragma once

#include "bpf/network.bpf.h"

/* In the preempt count. Newer kernels have moved these bits, and use the old ones for something else. */
#define OLD_HARDIRQ_BITS 0x000f0000
#define NEW_HARDIRQ_BITS 0x0f000000
#define RAISES_PER_LOOK 32

__u32 hardirq_bits = OLD_HARDIRQ_BITS | NEW_HARDIRQ_BITS;
__u32 has_untraced_hardirqs;
__u32 wants_packets;
__u32 follows_packets;

/* Reads the clock and the CPU's hardirq time as of one moment. */
static __always_inline __u64 read_clock(struct cpu_state *cpu, __u64 *hardirq_ns)
{
    *hardirq_ns = READ_ONCE(cpu->hardirq_ns);
    __u64 now = bpf_ktime_get_ns();
    if (*hardirq_ns == READ_ONCE(cpu->hardirq_ns))
        return now;
    *hardirq_ns = READ_ONCE(cpu->hardirq_ns);
    return bpf_ktime_get_ns();
}

static __always_inline __u64 softirq_ns(const struct open_softirq *softirq, __u64 now, __u64 hardirq_ns)
{
    return softirq->earlier_ns + net_ns(softirq->resumed_at, now, hardirq_ns - softirq->hardirq_ns);
}

/* 0 if it is out of reach. */
static __always_inline __u32 preempt_count(struct cpu_state *cpu)
{
    if (bpf_core_field_exists(struct thread_info, preempt_count))
        return bpf_get_current_task_btf()->thread_info.preempt_count;
    __u64 address = cpu_variable(cpu, settings.to_preempt_count);
    __u32 count = 0;
    if (address)
        bpf_probe_read_kernel(&count, sizeof(count), (const void *)address);
    return count;
}

/* For the entry of a hardirq, where this kernel's bits are sure to show. */
static __always_inline void learn_hardirq_bits(struct cpu_state *cpu)
{
    __u32 bits = hardirq_bits == (OLD_HARDIRQ_BITS | NEW_HARDIRQ_BITS) ? preempt_count(cpu) & hardirq_bits : 0;
    if (bits)
        hardirq_bits = bits & NEW_HARDIRQ_BITS ? NEW_HARDIRQ_BITS : OLD_HARDIRQ_BITS;
}

static __always_inline bool works_for_thread(const struct cpu_state *cpu)
{
    return !cpu->irq_depth && (!cpu->softirq.start || cpu->softirq.is_own);
}

static __always_inline void watch_for_rps(struct cpu_state *cpu)
{
    const struct softnet_data *queues = (const void *)cpu_variable(cpu, settings.to_softnet_data);
    if (wants_packets || !queues || !bpf_core_field_exists(queues->received_rps))
        return;
    __u32 count = BPF_CORE_READ(queues, received_rps) + 1;
    if (cpu->polling.rps_count && count != cpu->polling.rps_count)
        has_news = wants_packets = true;
    cpu->polling.rps_count = count;
}

/*
 * Some hardirqs have no tracepoint, such as Hyper-V's timer and its devices. Until one has been seen, most raises of
 * NET_RX are spared the look.
 */
static __always_inline bool is_in_untraced_hardirq(struct cpu_state *cpu, __u64 vector)
{
    bool looks = has_untraced_hardirqs || vector != NET_RX || ++cpu->raise_count % RAISES_PER_LOOK == 0;
    if (cpu->irq_depth || !looks || !(preempt_count(cpu) & hardirq_bits))
        return false;
    if (!has_untraced_hardirqs)
        has_untraced_hardirqs = true;
    if (cpu->is_target && end_time == NEVER && cpu->checked_at >= start_time)
        cpu->counters[MACHINE_UNTRACED_RAISES]++;
    return true;
}

static __always_inline void note_raise(struct cpu_state *cpu, __u64 vector)
{
    struct pending_softirq *pending = &cpu->pending[vector];
    if (!is_in_untraced_hardirq(cpu, vector) && works_for_thread(cpu)) {
        __u64 task = bpf_get_current_task();
        pending->is_first = !pending->is_raised || (pending->is_first && pending->task == task);
        pending->task = task;
    } else {
        pending->is_shared = true;
        if (vector == NET_RX)
            watch_for_rps(cpu);
    }
    pending->is_raised = true;
}

static __always_inline void begin_origin(struct cpu_state *cpu, __u64 vector)
{
    struct open_softirq *softirq = &cpu->softirq;
    struct pending_softirq *pending = &cpu->pending[vector];
    softirq->has_own_packets = pending->task == bpf_get_current_task();
    softirq->is_own = softirq->has_own_packets && pending->is_first;
    softirq->is_shared = pending->is_shared;
    softirq->turned_ns = softirq->own_ns = softirq->own_before_poll_ns = 0;
    *pending = (struct pending_softirq){0};
}

static __always_inline __u64 own_part(const struct open_softirq *softirq, __u64 elapsed_ns)
{
    return softirq->own_ns + (softirq->is_own ? net_ns(softirq->turned_ns, elapsed_ns, 0) : 0);
}

/* Books the time so far, and goes on as `is_own` says. */
static __always_inline void turn(struct cpu_state *cpu, bool is_own)
{
    struct open_softirq *softirq = &cpu->softirq;
    __u64 hardirq_ns;
    __u64 now = read_clock(cpu, &hardirq_ns);
    __u64 elapsed_ns = softirq_ns(softirq, now, hardirq_ns);
    softirq->own_ns = own_part(softirq, elapsed_ns);
    softirq->turned_ns = elapsed_ns;
    softirq->is_own = is_own;
}

/* Since Linux 6.4, an interrupt that adds a poll to a running NET_RX raises nothing. */
static __always_inline bool may_have_new_polls(const struct cpu_state *cpu)
{
    return cpu->hardirq_ns != cpu->softirq.hardirq_ns || has_untraced_hardirqs;
}

/* Only the end of a poll has a tracepoint, so this judges the time since the previous one. */
static __always_inline void judge_poll(struct cpu_state *cpu, struct napi_struct *napi, __u32 polled)
{
    struct open_softirq *softirq = &cpu->softirq;
    struct net_device *device = napi->dev;
    if (!cpu->is_target || !polled || (!softirq->is_own && !softirq->has_own_packets && !follows_packets))
        return;
    if (device && device->dev.parent) {
        /* What a card has received is never the thread's own, nor what that causes. */
        softirq->own_ns = softirq->own_before_poll_ns;
        softirq->is_own = false;
        softirq->is_shared = true;
    } else if (!follows_packets) {
        softirq->is_own |= softirq->has_own_packets;
        softirq->has_own_packets = false;
        /* Any CPU can add to the queue of a virtual device such as veth. */
        if (device && polled > 1 && softirq->is_own)
            has_news = wants_packets = true;
    }
    /* Most are the thread's own from start to end, and are spared the clock. */
    softirq->is_shared |= may_have_new_polls(cpu);
    if (!softirq->is_shared)
        return;
    turn(cpu, softirq->is_own);
    softirq->own_before_poll_ns = softirq->own_ns;
}

static __always_inline __u64 *mark_of(struct cpu_state *cpu, __u64 packet)
{
    return &cpu->sent_packets[packet * GOLDEN_RATIO >> (64 - SENT_PACKET_BITS)];
}

static __always_inline __u64 own_mark(const struct cpu_state *cpu, __u64 packet)
{
    return packet + cpu->packet_round * GOLDEN_RATIO;
}

/* One that goes to a card will not come back, and another packet will soon have its address. */
static __always_inline void mark_packet(struct cpu_state *cpu, __u64 packet)
{
    bool is_own = works_for_thread(cpu) && !BPF_CORE_READ((struct sk_buff *)packet, dev, dev.parent);
    *mark_of(cpu, packet) = is_own ? own_mark(cpu, packet) : 0;
    cpu->latest_packet = 0;
}

static __always_inline void judge_packet(struct cpu_state *cpu, __u64 packet)
{
    __u64 *mark = mark_of(cpu, packet);
    bool is_own = *mark == own_mark(cpu, packet);
    /* A bridge receives a packet once more. */
    if (packet == cpu->latest_packet)
        return;
    cpu->latest_packet = packet;
    if (is_own)
        *mark = 0;
    if (is_own != cpu->softirq.is_own)
        turn(cpu, is_own);
}

/* The marks that are left are of packets that RPS has taken elsewhere. */
static __always_inline void end_packet_round(struct cpu_state *cpu)
{
    cpu->packet_round++;
    cpu->latest_packet = 0;
}
