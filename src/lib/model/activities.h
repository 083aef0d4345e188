/*
 * What a thread can be doing. A new reason for a wait needs a row here, and a source that sends spans with it. Its
 * column, JSON key, stack frame, list of waits and sort key in `top` follow.
 */
#pragma once

#include "offcpuwaits.h"

/*
 * The parts of a thread's wall time, in the order in which they are shown. The fields are those of struct
 * activity_info. The reasons for a wait split ACTIVITY_OFF_CPU, and ACTIVITY_SLEEP gets what the others leave.
 */
/* clang-format off */
#define ACTIVITY_TABLE(ROW) \
    ROW(RUNNING, "running", "[running]", {"Running", '=', "32", "running"}, {"Run", "running", "running", 'r'}, \
        .use = OFFCPU_USE_RUNNING) \
    ROW(SOFTIRQ, "softirq", "[softirq]", {"Softirq", 'S', "31", "softirq"}, {"Soft", "softirq", "softirq", 's'}, \
        .use = OFFCPU_USE_SOFTIRQ) \
    ROW(HARDIRQ, "hardirq", "[hardirq]", {"Hardirq", 'H', "35", "hardirq"}, {"Hard", "hardirq", "hardirq", 'h'}, \
        .use = OFFCPU_USE_HARDIRQ) \
    ROW(LOCK_SPIN, "lock_spin", "[lock]", {"Kernel spin", 'L', "33", "lock"}, {"Spin", "kernel spin", "spin", 'n'}, \
        .use = OFFCPU_USE_LOCK_SPIN) \
    ROW(LOCK_WAIT, "lock_sleep", "[wait] lock", {"Kernel lock", 'z', "36", "lock"}, \
        {"Lock", "kernel lock", "lock", 'l'}, \
        .wait = {"lock", "lock", OFFCPU_WAIT_LOCK, false, false}, .use = OFFCPU_USE_LOCK_SLEEP) \
    ROW(OFF_CPU, "other_off_cpu", "[wait]", {"Other off-CPU", '.', "34", "sleep"}, \
        .use = OFFCPU_USE_OTHER_OFF_CPU, .is_idle = true) \
    ROW(RUN_QUEUE, "run_queue", "[wait] run queue", {"Run queue", 'Q', "93", "queue"}, \
        {"Queue", "run queue", "queue", 'u'}, \
        .wait = {"run queue", "run_queue", OFFCPU_WAIT_RUN_QUEUE, true, false}, .use = OFFCPU_USE_OTHER_OFF_CPU) \
    ROW(IO_WAIT, "io_wait", "[wait] I/O", {"I/O", 'D', "96", "io"}, {"I/O", "I/O", "io", 'i'}, \
        .wait = {"I/O", "io", OFFCPU_WAIT_IO, true, false}, .use = OFFCPU_USE_OTHER_OFF_CPU) \
    ROW(MUTEX, "mutex", "[wait] mutex", {"Mutex", 'M', "95", "blocked"}, {"Mutex", "mutex", "mutex", 'm'}, \
        .wait = {"mutex", "sleep", OFFCPU_WAIT_SLEEP, true, true}, .use = OFFCPU_USE_OTHER_OFF_CPU) \
    ROW(BLOCKED, "other_blocked", "[wait] blocked", {"Blocked", 'B', "91", "blocked"}, \
        {"Block", "blocked", "blocked", 'b'}, \
        .wait = {"blocked", "sleep", OFFCPU_WAIT_SLEEP, true, true}, .use = OFFCPU_USE_OTHER_OFF_CPU) \
    ROW(SLEEP, "sleep", "[wait] sleep", {"Sleep", '.', "34", "sleep"}, {"Sleep", "sleep", "sleep", 'z'}, \
        .wait = {"sleep", "sleep", OFFCPU_WAIT_SLEEP, false, false}, .use = OFFCPU_USE_OTHER_OFF_CPU, .is_idle = true) \
    ROW(UNKNOWN, "unknown", "[unknown time]", {"Unknown", '?', "39", "unknown"}, {.title = "?"}, \
        .use = OFFCPU_USE_UNKNOWN, .is_idle = true)
/* clang-format on */

#define ACTIVITY_CONSTANT(id, ...) ACTIVITY_##id,
/* A zeroed one is ACTIVITY_RUNNING, and so no wait. */
enum activity {
    ACTIVITY_TABLE(ACTIVITY_CONSTANT) PART_COUNT,

    /* These overlap the parts, and have no row. */
    ACTIVITY_ALIVE = PART_COUNT, /* what the parts leave of it is unknown */
    ACTIVITY_THROTTLED,          /* in the run queue, which its cgroup's quota had stopped */
    ACTIVITY_CONTENDED,          /* in the run queue, behind other threads */
    ACTIVITY_UNWOKEN,  /* in a wait whose wake-up is missing, so that its end may have been in the run queue */
    ACTIVITY_RECLAIM,  /* running, to free or compact memory */
    ACTIVITY_INFERRED, /* asleep on a futex, which another wait's stack has shown to be a mutex or not */
    ACTIVITY_USER,
    ACTIVITY_KERNEL,
};

struct activity_info {
    const char *key;   /* in a thread's JSON, before "_ns" */
    const char *frame; /* the leaf of its stacks */
    struct {
        const char *title;
        char mark;             /* in a thread's bar */
        const char *colour;    /* of the mark, as the parameter of an SGR sequence */
        const char *page_kind; /* one of the page's kinds, which gives the colour there */
    } report;
    /* Only with a `sort_name` does it always have a column in the live view. */
    struct {
        const char *title;
        const char *name;
        const char *sort_name; /* for --sort */
        char sort_key;
    } live;
    /* Only a reason for a wait has these. */
    struct {
        const char *name;
        const char *key;                /* in JSON */
        enum offcpu_wait_reason reason; /* the released reason that includes it */
        bool is_stall;                  /* the thread did not choose it, so the longest are listed among the slowest */
        bool is_blocked;                /* a part of sleep, which only some recordings can tell from the idle rest */
    } wait;
    enum offcpu_use use; /* the released total that it counts in */
    bool is_idle;        /* as far as is known, the thread had no work */
};

extern const struct activity_info activity_table[PART_COUNT];

static inline bool activity_is_wait(enum activity activity)
{
    return activity == ACTIVITY_OFF_CPU || (activity < PART_COUNT && activity_table[activity].wait.name);
}

static inline bool activity_is_stall(enum activity activity)
{
    return activity < PART_COUNT && activity_table[activity].wait.is_stall;
}

static inline bool activity_holds_up(enum activity wait)
{
    return activity_is_wait(wait) && !activity_table[wait].is_idle;
}

/* Whether it is one of the reasons that split ACTIVITY_OFF_CPU */
static inline bool activity_splits_off_cpu(enum activity part)
{
    return part != ACTIVITY_OFF_CPU && activity_table[part].use == OFFCPU_USE_OTHER_OFF_CPU;
}

/* Where waits are shown by their reasons, one without a known reason counts as sleep. */
static inline enum activity activity_as_shown(enum activity activity)
{
    return activity == ACTIVITY_OFF_CPU ? ACTIVITY_SLEEP : activity;
}

/* Such as "run queue" */
static inline const char *wait_name(enum activity wait)
{
    return activity_table[activity_as_shown(wait)].wait.name;
}
