/*
 * The few of the kernel's fields that are read. libbpf finds their offsets when it loads the program. A field may be
 * missing, but no struct: libbpf would then search the modules, which needs CAP_SYS_ADMIN.
 */
#pragma once

#include "bpf/pool.h"

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define RELOCATED __attribute__((preserve_access_index))
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_FROZEN 0x800c
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define TASK_RTLOCK_WAIT 0x1000
#define X86_IN_32_BIT_CALL 0x2
#define ARM64_IN_32_BIT_MODE 0x10
#define NAPI_IN_BUSY_POLL (1UL << 6)
#define PF_EXITING 0x4
#define MAX_PID_LEVEL 32
#define MAX_CGROUP_DEPTH 32

/* NOLINTBEGIN(bugprone-reserved-identifier): the kernel's names */
struct ns_common {
    unsigned inum;
} RELOCATED;

struct pid_namespace {
    struct ns_common ns;
} RELOCATED;

struct upid {
    int nr;
    struct pid_namespace *ns;
} RELOCATED;

struct pid {
    unsigned level;
    struct upid numbers[1];
} RELOCATED;

struct kernfs_node {
    __u64 id;
} RELOCATED;

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
} RELOCATED;

struct css_set {
    struct cgroup *dfl_cgrp;
} RELOCATED;

/* libbpf needs only the offset of a lock, and takes any struct for another. */
struct any_lock {
    int word;
};

struct cfs_rq {
    struct rq *rq;
    __u64 throttled_clock_self_time; /* since Linux 6.6 */
    __u64 throttled_clock_pelt_time;
    int throttle_count;
} RELOCATED;

struct rq {
    struct any_lock __lock;
    __u64 clock;
    struct cfs_rq cfs;
} RELOCATED;

struct zone {
    struct pglist_data *zone_pgdat;
    struct any_lock lock;
} RELOCATED;

struct pglist_data {
    struct zone node_zones[1];
} RELOCATED;

struct mm_struct {
    struct any_lock mmap_lock;
    unsigned long start_stack;
} RELOCATED;

struct sighand_struct {
    struct any_lock siglock;
} RELOCATED;

struct kmem_cache {
    const char *name;
} RELOCATED;

struct atomic_word {
    long counter;
} RELOCATED;

/* On PREEMPT_RT, these two have no owner of their own. */
struct mutex {
    struct atomic_word owner;
} RELOCATED;

struct rw_semaphore {
    struct atomic_word owner;
} RELOCATED;

struct rt_mutex_base {
    struct task_struct *owner;
} RELOCATED;

struct sched_info {
    __u64 run_delay;
    __u64 last_arrival;
    __u64 last_queued;
} RELOCATED;

struct sched_entity {
    struct cfs_rq *cfs_rq;
} RELOCATED;

struct pt_regs___x86 {
    unsigned long orig_ax;
    unsigned long di, si, dx, bx, cx;
    unsigned long sp; /* on arm64 too */
} RELOCATED;

struct pt_regs___arm64 {
    int syscallno;
    __u64 orig_x0;
    __u64 regs[3];
    __u64 pstate;
} RELOCATED;

struct thread_info {
    __u64 preempt_count; /* on arm64 */
    __u32 cpu;           /* since Linux 5.16 */
    __u32 status;        /* on x86 */
} RELOCATED;

struct thread_struct {
    /* On x86 */
    unsigned long fsbase;
    struct any_lock tls_array[1];
    /* On arm64 */
    struct {
        unsigned long tp_value;
    } uw;
} RELOCATED;

struct task_io_accounting {
    __u64 read_bytes;
    __u64 write_bytes;
} RELOCATED;

struct list_head {
    struct list_head *next;
} RELOCATED;

struct sigpending {
    struct list_head list;
    struct {
        unsigned long sig[1];
    } signal;
} RELOCATED;

struct signal_struct {
    struct sigpending shared_pending;
} RELOCATED;

struct inode {
    unsigned short i_mode;
} RELOCATED;

struct file {
    struct inode *f_inode;
    void *private_data;
} RELOCATED;

struct fdtable {
    struct file **fd;
} RELOCATED;

struct files_struct {
    struct fdtable *fdt;
} RELOCATED;

struct in6_addr {
    struct {
        __u32 u6_addr32[4];
    } in6_u;
} RELOCATED;

struct sock_common {
    unsigned char skc_state;
    unsigned short skc_family;
    __u32 skc_portpair;
    __u16 skc_dport;
    __u16 skc_num;
    __u32 skc_daddr;
    struct in6_addr skc_v6_daddr;
    struct {
        struct net *net;
    } skc_net; /* empty without network namespaces */
} RELOCATED;

struct sock {
    struct sock_common __sk_common;
    __u32 sk_max_ack_backlog;
    __u16 sk_type;
    __u16 sk_protocol;
    __u8 sk_shutdown;
} RELOCATED;

struct inet_bind_bucket {
    signed char fastreuse;
} RELOCATED;

struct inet_sock {
    __u16 inet_sport;
} RELOCATED;

struct inet_connection_sock {
    struct inet_bind_bucket *icsk_bind_hash;
} RELOCATED;

struct tcp_sock {
    __u32 write_seq;
    __u32 rcv_nxt;
    __u32 copied_seq;
    __u32 data_segs_out;
    __u64 tcp_mstamp;
} RELOCATED;

struct tcp_skb_cb {
    __u32 seq;
    __u32 end_seq;
    __u8 tcp_flags; /* later kernels have made it wider */
} RELOCATED;

struct socket {
    struct sock *sk;
} RELOCATED;

struct task_struct {
    struct thread_info thread_info;
    unsigned cpu;     /* before Linux 5.16 */
    unsigned __state; /* since Linux 5.14 */
    unsigned flags;
    unsigned in_iowait : 1;
    unsigned in_execve : 1;
    unsigned in_memstall : 1; /* with CONFIG_PSI */
    unsigned frozen : 1;
    int on_cpu; /* its size varies */
    int pid;
    int tgid;
    unsigned long nvcsw;
    unsigned long nivcsw;
    struct files_struct *files;
    struct signal_struct *signal;
    struct sigpending pending;
    struct task_struct *real_parent;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct css_set *cgroups;
    struct mm_struct *mm;
    struct sighand_struct *sighand;
    struct sched_entity se;
    struct sched_info sched_info;
    struct task_io_accounting ioac;
    int nr_dirtied;
    __u64 self_exec_id;
    __u64 start_time;
    char comm[16];
    struct thread_struct thread;
} RELOCATED;
/* NOLINTEND(bugprone-reserved-identifier) */

struct irqaction {
    const char *name;
} RELOCATED;

struct device {
    struct device *parent;
} RELOCATED;

struct net_device {
    struct device dev;
} RELOCATED;

struct sk_buff {
    struct net_device *dev;
    struct sock *sk;
    unsigned len;
    unsigned data_len;
    char cb[48];
} RELOCATED;

struct softnet_data {
    unsigned processed;
    unsigned received_rps;
} RELOCATED;

struct napi_struct {
    unsigned long state;
    struct net_device *dev; /* NULL for a CPU's backlog */
    struct task_struct *thread;
} RELOCATED;

struct bpf_iter_meta {
    struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
} RELOCATED;

struct bpf_iter__task_file {
    struct task_struct *task;
    struct file *file;
} RELOCATED;

/* The verifier allows no arithmetic on what it knows to be a pointer. */
static __always_inline __u64 as_number(__u64 pointer)
{
    __u64 number = 0;
    bpf_probe_read_kernel(&number, sizeof(number), &pointer);
    return number;
}

/* 0 if the task is not in that namespace. */
static __noinline int id_in_namespace(struct task_struct *task, __u32 namespace)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    unsigned level = BPF_CORE_READ(pid, level);
    char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);
    for (unsigned i = 0; i <= level && i < MAX_PID_LEVEL; i++) {
        struct upid *number = (struct upid *)(numbers + (size_t)i * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(number, ns, ns.inum) == namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

/* NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): libbpf's macro covers every size that a field can have */
static __always_inline bool is_on_cpu(struct task_struct *task)
{
    return BPF_CORE_READ_BITFIELD(task, on_cpu);
}

static __always_inline bool is_in_io_wait(struct task_struct *task)
{
    return BPF_CORE_READ_BITFIELD(task, in_iowait);
}

static __always_inline bool is_in_exec(struct task_struct *task)
{
    return BPF_CORE_READ_BITFIELD(task, in_execve);
}

static __always_inline bool is_stalled_for_memory(struct task_struct *task)
{
    return bpf_core_field_exists(task->in_memstall) && BPF_CORE_READ_BITFIELD(task, in_memstall);
}

static __always_inline bool is_stopped(struct task_struct *task)
{
    return task->__state & TASK_STOPPED_OR_FROZEN || BPF_CORE_READ_BITFIELD(task, frozen);
}
/* NOLINTEND(clang-analyzer-core.uninitialized.Assign) */

static __always_inline __u32 cpu_of(struct task_struct *task)
{
    return bpf_core_field_exists(task->thread_info.cpu) ? task->thread_info.cpu : task->cpu;
}

struct system_call {
    int number; /* negative outside one */
    __u32 is_32_bit;
    __u64 first;
    __u32 second;
    __u32 third;
};

static __always_inline struct system_call system_call_of(struct task_struct *task)
{
    const struct pt_regs___x86 *x86 = (void *)bpf_task_pt_regs(task);
    const struct pt_regs___arm64 *arm64 = (void *)x86;
    if (!bpf_core_field_exists(x86->orig_ax))
        return (struct system_call){arm64->syscallno, !!(arm64->pstate & ARM64_IN_32_BIT_MODE), arm64->orig_x0,
                                    arm64->regs[1], arm64->regs[2]};
    struct system_call call = {(int)x86->orig_ax, false, x86->di, x86->si, x86->dx};
    if (task->thread_info.status & X86_IN_32_BIT_CALL)
        call = (struct system_call){call.number, true, (__u32)x86->bx, x86->cx, call.third};
    return call;
}

static __always_inline __u32 switch_count_of(struct task_struct *task)
{
    return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

/* A signalfd wakes its reader after a signal is queued, but before its bit is set. */
static __always_inline bool has_signal(const struct sigpending *pending)
{
    return pending->signal.sig[0] || as_number((__u64)pending->list.next) != as_number((__u64)&pending->list);
}

static __always_inline bool has_pending_signal(struct task_struct *task)
{
    return has_signal(&task->pending) || has_signal(&task->signal->shared_pending);
}

static __always_inline const struct file *file_of(struct task_struct *task, __u32 descriptor)
{
    const struct file *file = NULL;
    bpf_probe_read_kernel(&file, sizeof(void *), task->files->fdt->fd + descriptor);
    return file;
}

static __always_inline __u64 user_stack_pointer(struct task_struct *task)
{
    return BPF_CORE_READ((struct pt_regs___x86 *)bpf_task_pt_regs(task), sp);
}

static __always_inline __u64 thread_pointer(struct task_struct *task, __u64 stack_pointer)
{
    if (!bpf_core_field_exists(task->thread.fsbase))
        return BPF_CORE_READ(task, thread.uw.tp_value);
    __u64 base = BPF_CORE_READ(task, thread.fsbase);
    if (base || stack_pointer >> 32)
        return base;
    /* A 32-bit thread has it in its first segment descriptor, in two pieces. */
    __u64 descriptor = 0;
    bpf_core_read(&descriptor, sizeof(descriptor), &task->thread.tls_array);
    return (descriptor >> 16 & 0xffffff) | descriptor >> 56 << 24;
}

static __always_inline bool counts_run_delay(void)
{
    return bpf_core_field_exists(struct task_struct, sched_info) &&
           bpf_core_field_exists(struct sched_info, run_delay) && bpf_core_field_exists(struct cfs_rq, rq);
}

/* What schedstat will show once the task is on its CPU. The kernel adds the latest wait after the tracepoint. */
static __always_inline __u64 run_delay_of(struct task_struct *task)
{
    __u64 queued_at = task->sched_info.last_queued;
    return task->sched_info.run_delay + (queued_at ? task->se.cfs_rq->rq->clock - queued_at : 0);
}

/* Of a task that is on its CPU, as of the scheduler's latest look at the clock. */
static __always_inline __u64 time_since_arrival(struct task_struct *task)
{
    return task->se.cfs_rq->rq->clock - task->sched_info.last_arrival;
}

static __always_inline bool has_cpu_quotas(void)
{
    return bpf_core_field_exists(struct cfs_rq, throttled_clock_pelt_time);
}

/* For how long the quota of its cgroup, or of one above, has stopped a run queue. It grows when that goes on again. */
#define THROTTLED_NS(queue, read)                                                                                      \
    (bpf_core_field_exists((queue)->throttled_clock_self_time) ? read(queue, throttled_clock_self_time)                \
                                                               : read(queue, throttled_clock_pelt_time))
#define DIRECT_READ(pointer, field) ((pointer)->field)

static __always_inline __u64 cgroup_of(struct task_struct *task)
{
    return task->cgroups->dfl_cgrp->kn->id;
}

static __always_inline bool is_below_cgroup(struct task_struct *task, __u64 id)
{
    struct cgroup *cgroup = task->cgroups->dfl_cgrp;
    for (int i = 0; i < MAX_CGROUP_DEPTH && cgroup; i++) {
        if (cgroup->kn->id == id)
            return true;
        struct cgroup_subsys_state *parent = cgroup->self.parent;
        cgroup = parent ? parent->cgroup : NULL;
    }
    return false;
}
