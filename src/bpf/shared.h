/*
 * What the kernel's program and its loader share. None of it is stored: decode/ownformat.h has the file's format.
 *
 * Each CPU appends sums to a log that the loader has mapped: see pool.h. A sum takes the intervals of one thread and
 * source that end in one window of time. Once the window has passed, nothing writes to it, so the loader reads it
 * without a lock, and a thread that sleeps or ends has nothing to flush. An interval that gets a stack leaves through
 * perf's ring instead.
 */
#pragma once

#include "bpf/connections.h"
#include "bpf/culprits.h"
#include "bpf/dumps.h"
#include "bpf/pool.h"
#include "model/histogram.h"
#include "model/machinecounters.h"

#include <linux/types.h>

#define WINDOW_BITS 23 /* 8.4 ms */
#define EPOCH_BITS 27  /* 134 ms, for which a sampler has its budgets */
#define DRAW_BUDGET 128
#define MAX_THREADS 65536
#define VECTOR_COUNT 10
#define NAME_SIZE 48
#define OPEN_SUMS 4096
#define MAX_IRQ_DEPTH 4
#define NEVER (~0ULL)
#define GOLDEN_RATIO 0x9e3779b97f4a7c15 /* multiplying by it hashes a word into its top bits */
/* The kernel gives it this inode. */
#define FIRST_PID_NAMESPACE 0xeffffffc
#define NETFILTER_RANGE_COUNT 2
#define SENT_PACKET_BITS 9

enum scope {
    SCOPE_PROCESSES, /* those in `seeds`, and their descendants */
    SCOPE_THREADS,
    SCOPE_COMMAND, /* the process in `seeds`, from its exec on */
    SCOPE_CGROUP,
    SCOPE_MACHINE,
};

/* Where no sum of several intervals reaches across */
enum cuts {
    CUTS_NOWHERE,
    CUTS_AT_CUT_TIME, /* for the live view */
    CUTS_AT_EPOCHS,   /* for `record --last` */
};

/* Fixed before loading, so that the verifier drops what is not needed. */
struct settings {
    __u64 slow_ns;
    __u64 slow_request_ns; /* 0 without requests */
    __u64 tick_ns;
    /* From a CPU's run queue to two more of its variables, or 0 if unknown. Not every kernel exports their symbols. */
    __s64 to_preempt_count;
    __s64 to_softnet_data;
    __u32 scope;
    __u32 pid_namespace; /* its inode */
    __s32 recorder;      /* the loader's pid */
    __u32 cuts;
    __u32 has_locks;
    __u32 thins_clock;
    __u32 stack_size;                 /* the most that a dump may have */
    __u8 calls[2][SYSTEM_CALL_COUNT]; /* by their numbers; the second for 32-bit programs */
};

struct address_range {
    __u64 start;
    __u64 end;
};

enum entry_type {
    /* The first four have a sampler each. */
    ENTRY_SOFTIRQ,
    ENTRY_HARDIRQ,
    ENTRY_TIMES, /* a thread's waits, and the time between them */
    ENTRY_LOCK,  /* the next place in the log holds its struct lock_details */
    ENTRY_FORKED,
    ENTRY_JOINED, /* a thread that already existed is a target from now on */
    ENTRY_EXECUTED,
    ENTRY_ENDED,
    ENTRY_LEFT,
    /* On a CPU that has just come online, and has no ring yet for the kernel's own records */
    ENTRY_UNWATCHED, /* the thread runs there, and may map files */
    ENTRY_RENAMED,   /* its source is 1 for an exec */
    ENTRY_WAKEUP,    /* only in a ring: its source has the mutex and the woken thread's id */
    ENTRY_REQUESTS,  /* of no thread: its times are those of the answers */
};

/* So that idle threads cannot use up the stacks of those that are held up */
enum {
    SAMPLER_BLOCKED = ENTRY_LOCK + 1,
    SAMPLER_WAKEUP,
    SAMPLER_COUNT,
};

/* The interrupts that have a tracepoint of their own. Any other source is the address of a handler. */
#define IRQ_FAMILIES(FAMILY)                                                                                           \
    FAMILY(local_timer)                                                                                                \
    FAMILY(reschedule)                                                                                                 \
    FAMILY(call_function) FAMILY(call_function_single) FAMILY(irq_work) FAMILY(x86_platform_ipi) FAMILY(ipi)
#define FAMILY_CONSTANT(name) FAMILY_##name,
enum {
    IRQ_FAMILIES(FAMILY_CONSTANT) FAMILY_COUNT
};

enum identity_flag {
    HAS_ENDED = 1 << 0, /* or is an idle task; it is still interrupted, but has no wall time */
    IS_ANNOUNCED = 1 << 1,
    AWAITS_EXEC = 1 << 2,
    SERVES_TCP = 1 << 3,
};

/* The ids are those in the loader's PID namespace. */
struct identity {
    __u64 life; /* with the tid, it changes whenever a thread's sums must not mix with earlier ones */
    __u64 cgroup;
    __s32 pid;
    __s32 tid;
    __u32 flags;
    __u32 sampled_sources; /* a bit for each that has had a stack in this second */
};

struct amounts {
    __u64 source; /* a vector, family, handler, sleep_trait, or hash of a lock; ENTRY_FORKED: the parent's ids */
    __u64 start;
    __u64 end;
    __u64 ns; /* net time; ENTRY_TIMES: off the CPU; ENTRY_LOCK: the whole wait */
    union {
        __u64 own_ns;
        __u64 unhandled_ns;
        __u64 run_queue_ns;
        __u64 net_spin_ns;
        __u64 queued_ns;
    };
    union {
        __u64 io_ns;
        __u64 slept_ns;
    };
    /* Two parts of the run queue's time */
    union {
        __u64 throttled_ns;
        __u64 spin_ns;
    };
    __u64 wakeup_ns;
    __u64 running_ns;
    __u32 type;
    union {
        __u32 unhandled;
        __u32 reclaim_ns; /* of the running time */
        __u32 was_free;   /* see pots.bpf.h */
        __u32 merged;
    };
};

struct entry {
    __u64 window; /* from 1; 0 while the entry is free */
    struct identity who;
    struct amounts amounts;
    __u64 min_ns;
    __u64 max_ns;
    __u64 max_at;
    __u32 count;
    __u32 is_closed;
    union {
        char name[NAME_SIZE]; /* of a handler, or of the thread that it announces */
        struct endpoint_label endpoint;
    };
    union {
        __u16 histogram[HISTOGRAM_BUCKETS];
        struct culprits culprits; /* ENTRY_TIMES */
        struct slow_request slow_requests[SLOW_REQUESTS_PER_ENTRY];
    };
};

enum choice {
    IS_SUMMED,
    IS_SLOW,  /* its stack stands for nothing else */
    IS_DRAWN, /* in proportion to time */
    IS_EXTRA, /* for a thread that has had none for a while */
};

/* The payload of a sample in perf's ring. */
struct stacked_interval {
    struct dump_note dump;
    struct identity who;
    struct amounts amounts;
    __u64 carried_ns; /* of the summed intervals on this CPU since the previous sample */
    __u64 choice;
    char name[NAME_SIZE];
};

struct stacked_wait {
    struct stacked_interval interval;
    struct culprits culprits;
};

enum thread_activity {
    IS_RUNNING,
    IS_RUNNABLE,
    IS_IN_IO_WAIT,
    IS_ASLEEP,
};

struct followed_thread {
    struct identity who;
    __u64 since;
    __u64 waking_at; /* when its waker last began; its CPU may take it much later */
    __u64 woken_at;  /* 0 unless it has blocked, and been woken since */
    __u64 run_delay; /* the kernel's count at that wake-up */
    /* The queue that it last joined, and for how long a quota had stopped that by then */
    __u64 queue;
    __u64 queue_throttled_ns;
    __u32 activity;
    __u32 cpu;
    __u64 second;
    char name[COMM_SIZE];
    __u64 awaited_lock; /* the latest that it held while another thread began to wait */
    __u32 awaited_flags;
    __u32 lock_depth; /* of its own waits for locks that can sleep */
    __u32 exec_count;
    __s32 parent_pid; /* only of those that existed at the start */
    struct disk_use {
        __u32 read_bytes;
        __u32 written_bytes;
        __u32 dirtied_pages;
    } disk; /* the low bits of the kernel's counts, at its latest I/O wait */

    /* Of its latest sleep. They stay while it runs, so that one sum can take both. */
    __u8 sleep_traits;
    __u8 has_notes; /* in `wait_notes` */
    __u16 pot;      /* from 1, while it waits for a mutex */
    __u32 mutex;
    __u32 switch_count; /* the kernel's, as it left its CPU */
    __u16 released_pot; /* from the release that wakes it until it is back */
    __u16 descriptor;   /* plus 1, if it was looked at */
    __u16 is_reclaiming;
    __u32 reclaimed_ns; /* in its current run */
    __u64 reclaim_start;

    /* The connection that it has last read a request from, and its positions then */
    __u64 socket;
    __u32 written;
    __u32 received;
    struct turns turns;
    __u32 net_rx_mark; /* its CPU's NET_RX time as it joined the queue, in the requests' unit plus 1; or 0 */
};

/* In its event loop or its pool, as far as the call tells */
static inline int is_resting(const struct followed_thread *thread)
{
    __u32 sleep = thread->sleep_traits & (SLEEP_CALL_BITS | SLEEP_LOOKS_LIKE_MUTEX);
    return thread->activity == IS_ASLEEP && (sleep == CALL_POLL || sleep == CALL_FUTEX);
}

/* When the thread took its first turn after `time`. That is `time` itself if it is forgotten. */
static inline __u64 turn_after(const struct followed_thread *thread, __u64 time, __u64 now)
{
    const struct turns *turns = &thread->turns;
    if (turns->latest <= time)
        return !is_resting(thread) ? now : thread->since > time ? thread->since : time;
    return gap_start(turns) <= time + (1 << REQUEST_UNIT_BITS) && time < turns->gap_end ? turns->gap_end : time;
}

/* When a wait from `start` to `end` turned into one for a CPU. */
static inline __u64 wait_woken_at(const struct followed_thread *thread, __u64 start, __u64 end)
{
    if (thread->activity < IS_IN_IO_WAIT)
        return start;
    if (!thread->woken_at || thread->woken_at > end)
        return end;
    return thread->woken_at > start ? thread->woken_at : start;
}

struct sampler {
    __s64 countdown_ns;
    __u64 period_ns;
    __u64 carried_ns;
    __u64 slow_ns;
    __u64 highest_slow_ns;
    __u64 busy_epochs; /* that had more intervals than could be drawn */

    /* Of the current epoch */
    __u64 epoch;
    __u64 total_ns;
    __u32 count;
    __u32 drawn;
    __u32 slow;
    __u32 extra;
    __u64 shift;
};

/* What is left of a budget on a machine that sends too many stacks */
static inline __u32 scaled_budget(__u32 budget, __u32 shift)
{
    return budget >> shift > 2 ? budget >> shift : 2;
}

struct open_softirq {
    __u64 start; /* 0 if there is none */
    __u64 resumed_at;
    __u64 earlier_ns; /* before PREEMPT_RT preempted it */
    __u64 hardirq_ns; /* of the CPU, when it was resumed */

    __u32 vector;
    __u32 hook_count; /* of our programs that have run inside it */

    /* See origin.bpf.h. These times count from its start, and are net. */
    __u16 is_own; /* at present */
    __u16 has_own_packets;
    __u32 is_shared; /* an interrupt has work in it too */
    __u64 turned_ns; /* when `is_own` was last set */
    __u64 own_ns;    /* up to then */
    __u64 own_before_poll_ns;
};

struct cpu_state {
    __s32 depth; /* of the programs that are running */
    __u32 is_recorded;
    __u64 task;
    __u32 is_target;
    __u32 irq_depth;
    __u32 stack_shift;    /* the loader's: see stackrate.h */
    __u32 has_run_target; /* since the loader cleared it */
    /* While these two differ, the CPU may have no ring. The second is the loader's. */
    __u32 hotplug_steps;
    __u32 connected_steps;
    __u64 run_queue;
    struct identity current;
    __u64 checked_at;
    __u64 hardirq_ns;
    struct open_softirq softirq;

    __u64 raise_count;
    struct pending_softirq {
        __u64 task;     /* that has raised it for itself, or 0 */
        __u32 is_first; /* nothing else had raised it before */
        __u16 is_raised;
        __u16 is_shared;
    } pending[VECTOR_COUNT];
    struct {
        __u64 count;
        __u64 ns;
    } machine[VECTOR_COUNT];
    __u64 counters[MACHINE_COUNTER_COUNT];
    __u64 softirq_ns;
    struct {
        __u64 since; /* the latest switch or poll */
        __u64 interrupt_ns;
        __u64 is_in_busy_loop;
        __u32 processed; /* the kernel's count of packets, at the latest poll */
        __u32 held_back; /* the packets of that poll that this count lacked */
        __u32 rps_count; /* the kernel's count of RPS interrupts plus 1, or 0 */
    } polling;
    struct {
        __u64 source;
        __u64 name;
        __u64 start;
        __u64 hardirq_ns;
        __u64 hook_count;
    } irqs[MAX_IRQ_DEPTH];
    struct sampler samplers[SAMPLER_COUNT];
    struct request_budget request_budgets[2]; /* the second for those that can make an incident */

    __u64 ticks; /* of the targets */
    struct ring_use ring_use;

    __u64 has_pending_wait;
    struct stacked_wait pending_wait; /* until the thread is back, and its stack can be taken */

    __u64 lost_entries;
    __u64 lost_threads;
    __u64 lost_connections;
    struct cpu_log log;
    __u16 open_sums[OPEN_SUMS];

    __u64 packet_round; /* marks of earlier rounds are stale */
    __u64 latest_packet;
    __u64 sent_packets[1 << SENT_PACKET_BITS];

    struct cpu_history history;
    struct followed_thread new_threads[MAX_IRQ_DEPTH]; /* by `depth`; one is too large for a program's stack */
} __attribute__((aligned(64)));

#define OPEN_WAIT_FRAMES 127
#define REGISTER_WORDS 34

/* What the iterator has found out about one thread that waits */
struct open_wait {
    __s32 tid;
    __u32 sleep_traits;
    __u64 since;
    struct culprits culprits;

    __u32 has_stack; /* not if the thread has run since */
    __u32 frame_count;
    __u32 depth; /* as in a dump_note; 0 for a thread of the kernel */
    __u32 size;
    __u64 frames[OPEN_WAIT_FRAMES];
    __u64 registers[REGISTER_WORDS]; /* the start of the kernel's struct pt_regs */
    __u8 bytes[LARGEST_DUMP + 4096];
};

_Static_assert(sizeof(struct entry) == 488, "both sides must agree on the layout");
_Static_assert(sizeof(struct stacked_interval) == 184, "both sides must agree on the layout");
_Static_assert(sizeof(struct followed_thread) == 224, "both sides must agree on the layout");
