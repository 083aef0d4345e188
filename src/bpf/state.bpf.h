/* The maps and the globals. */
#pragma once

#include "bpf/kernel.bpf.h"
#include "bpf/shared.h"

const volatile struct settings settings;

/* The loader sets each a little ahead, so that all CPUs start and stop at the same nanosecond. */
volatile __u64 start_time = NEVER;
volatile __u64 end_time = NEVER;
/* Where an interval of the live view ends */
volatile __u64 cut_time;
/* A restart of a service gives its cgroup a new id. */
volatile __u64 target_cgroup;
__u32 has_wait_stacks;
__u32 has_preempted_softirqs;
__u32 is_loader_dozing;
__u32 has_news;     /* that the loader must act on soon */
__u64 living_count; /* of the targets */
__u64 hook_ns;      /* what one of our programs adds to the interval in which it runs */
struct address_range netfilter_code[NETFILTER_RANGE_COUNT];
struct block_pool block_pool;

/* The loader sizes the first three. */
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

/* The address of one of this CPU's variables in the kernel, or 0. `distance` is from the settings. */
static __always_inline __u64 cpu_variable(struct cpu_state *cpu, __s64 distance)
{
    if (!distance || !bpf_core_field_exists(struct cfs_rq, rq))
        return 0;
    if (!cpu->run_queue)
        cpu->run_queue = (__u64)BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), se.cfs_rq, rq);
    return cpu->run_queue + distance;
}

/* For a program that can run inside an interrupt, whose time then leaves it out. */
static __always_inline void count_hook(struct cpu_state *cpu)
{
    __u64 depth = (__u64)cpu->irq_depth - 1;
    barrier_var(depth);
    if (depth < MAX_IRQ_DEPTH)
        cpu->irqs[depth].hook_count++;
    else
        cpu->softirq.hook_count++;
}

static __always_inline __u64 without_hooks(__u64 ns, __u64 hook_count)
{
    return ns > hook_count * hook_ns ? ns - hook_count * hook_ns : 0;
}

static __always_inline bool is_recorded(const struct cpu_state *cpu, __u64 start, __u64 end)
{
    return cpu->is_recorded && start >= start_time && end < end_time;
}

static __always_inline __u64 smaller(__u64 first, __u64 second)
{
    return first < second ? first : second;
}

static __always_inline __u64 larger(__u64 first, __u64 second)
{
    return first > second ? first : second;
}

static __always_inline __u64 net_ns(__u64 start, __u64 end, __u64 inner_ns)
{
    return end - start > inner_ns ? end - start - inner_ns : 0;
}
