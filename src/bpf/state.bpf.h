/* The maps and the globals. */
#pragma once

#include "bpf/kernel.bpf.h"
#include "bpf/shared.h"

const volatile struct settings settings;

/* The loader sets each a little ahead, so that all CPUs start and stop at the same nanosecond. */
volatile __u64 start_time = NEVER;
volatile __u64 end_time = NEVER;
/* Where an interval of the live view ends. No sum of several intervals reaches across it. */
volatile __u64 cut_time;
__u32 has_wait_stacks;
__u32 has_preempted_softirqs;
struct address_range netfilter_code[NETFILTER_RANGE_COUNT];

/* The loader sizes the first three by the number of CPUs. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct cpu_state);
} cpus SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct entry);
} logs SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} rings SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __s32);
    __type(value, __u32);
} seeds SEC(".maps");

/* By the task's address. Unlike task storage, a hash allocates nothing, which PREEMPT_RT forbids in the scheduler. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_THREADS);
    __type(key, __u64);
    __type(value, struct followed_thread);
} threads SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 4096);
    __type(key, __u64);
    __type(value, struct open_softirq);
} preempted SEC(".maps");

#define READ_ONCE(value) (*(volatile __typeof__(value) *)&(value))

static __always_inline struct cpu_state *this_cpu(void)
{
    __u32 number = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&cpus, &number);
}

/* A program enters before it reads the clock. So when the loader finds the depth at 0, earlier windows are final. */
static __always_inline struct cpu_state *enter(void)
{
    struct cpu_state *cpu = this_cpu();
    if (cpu)
        READ_ONCE(cpu->depth)++;
    return cpu;
}

static __always_inline int leave(struct cpu_state *cpu)
{
    barrier();
    READ_ONCE(cpu->depth)--;
    return 0;
}

static __always_inline bool is_recorded(const struct cpu_state *cpu, __u64 start, __u64 end)
{
    return cpu->is_recorded && start >= start_time && end < end_time;
}

static __always_inline __u64 net_ns(__u64 start, __u64 end, __u64 inner_ns)
{
    return end - start > inner_ns ? end - start - inner_ns : 0;
}
