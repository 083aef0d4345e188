/* Who is to blame for a wait, as the kernel's program finds it. */
#pragma once

#include "model/calls.h"

#include <linux/types.h>

#define COMM_SIZE 16
#define NO_TASK (-1)

/* A task outside the loader's PID namespace is all zeros. An idle CPU has NO_TASK for its tid. */
struct task_label {
    __u64 cgroup;
    __s32 pid;
    __s32 tid;
    union {
        char name[COMM_SIZE];
        __u64 name_words[2];
    };
};

enum waker_type {
    WAKER_UNKNOWN,
    WAKER_TASK,
    WAKER_SOFTIRQ,
    WAKER_FAMILY, /* of hardirqs */
    WAKER_HANDLER,
    WAKER_UNTRACED,
};

union waker {
    struct task_label task;
    __u64 number; /* of a vector or a family */
    char handler[sizeof(struct task_label)];
};

#define MAX_CPU_HOLDERS 6
#define FULL_SHARE 0xffff

/* Of one wait, or of a sum of them */
struct culprits {
    struct cpu_share {
        struct task_label task;
        __u64 ns; /* 0 in the unused ones, which come last */
    } holders[MAX_CPU_HOLDERS];
    __u64 step_ns; /* the most that one draw of lots has given to a holder; 0 if their shares are exact */
    union waker waker;
    __u16 waker_type;
    __u16 net_rx_share; /* of a long wait for a CPU: what that softirq took there meanwhile, up to FULL_SHARE */
    __u32 mutex;        /* a hash of its address, or 0 */
};

/* Beside an enum sleep_call in the low bits */
enum sleep_trait {
    SLEEP_CALL_BITS = 0xf,
    SLEEP_IS_BLOCKED = 1 << 4,
    /* What a futex's arguments suggest. Its stack has the last word: see record/futexes.h. */
    SLEEP_LOOKS_LIKE_MUTEX = 1 << 5,
    SLEEP_IS_PLAIN_FUTEX = 1 << 6, /* FUTEX_WAIT, which glibc uses only for its locks */
    SLEEP_IS_FOR_KERNEL_LOCK = 1 << 7,
};

/* The system calls that need a closer look, after those of enum sleep_call */
enum {
    CALL_BY_DESCRIPTOR = CALL_COUNT,
    CALL_ACCEPT,
    CALL_SYNC,
    CALL_OTHER_FUTEX, /* with other arguments */
};
#define SYSTEM_CALL_COUNT 512

/* A task's time on a CPU */
struct stay {
    __u64 start;
    __u64 end;
    struct task_label task;
};

#define RECENT_STAYS 32
#define EARLIER_STAYS 512
#define KNOWN_IDS 64
#define STAY_GRID_BITS 17 /* 131 us */

/* Two rings. The second reaches further back, since it has only the stays that cross a line of the grid. */
struct cpu_history {
    __u64 recent_count;
    __u64 earlier_count;
    struct stay recent[RECENT_STAYS];
    struct stay earlier[EARLIER_STAYS];
    /* Those of other tasks in the loader's PID namespace, which take a dozen calls to find */
    struct known_ids {
        __u64 start_time;
        __s32 global_tid;
        __s32 pid;
        __s32 tid;
    } known_ids[KNOWN_IDS];
};
