/*
 * The threads of a recording. A thread is one life: an id that is used again gets a new one. Each CPU has an idle task
 * of its own. threadstate.h follows them on and off the CPU.
 */
#pragma once

#include "base/texts.h"
#include "model/span.h"
#include "offcpuledger.h"

#define IDLE_TASK_NAME "swapper"

enum thread_state {
    THREAD_UNSEEN,
    THREAD_RUNNING,
    THREAD_LEAVING, /* from the sched_switch sample to the switch record, if there is one */
    THREAD_OFF_CPU,
};

/* What is known of a thread's current wait, or of its latest. */
struct scheduler_wait {
    enum activity reason; /* up to its wake-up */
    offcpu_stack stack;   /* in the second pass */
    uint64_t stack_record;
    uint64_t woken_at; /* 0 until then */
};

struct thread {
    size_t index; /* the same in each pass over the same records */
    int32_t pid;  /* -1 while unknown */
    int32_t tid;
    int32_t parent_pid; /* of a process's first thread; or 0 */
    int32_t former_tid; /* before it called exec and took over its leader's id; or 0 */
    bool serves_interrupts;
    bool is_being_woken; /* although it has yet to leave the CPU */
    const char *name;
    const char *last_cgroup_path; /* the record's own pointer, which saves most look-ups */
    struct array cgroup_moves;

    struct offcpu_place first_run; /* its time is 0 unless the thread was born during the recording */
    uint64_t ended_at;             /* 0 while it lives. It can still be switched and interrupted afterwards. */

    enum thread_state state;
    uint32_t cpu;
    uint64_t since;
    uint64_t since_ordinal;
    uint64_t last_loss;          /* an ordinal */
    const void *switched_out_by; /* tells the copies of sched_switch apart */
    uint64_t switched_out_at;
    uint64_t returned_at;
    struct scheduler_wait wait;

    /* Running sums */
    uint64_t run_ns;
    uint64_t switched_out_ns;
    uint64_t return_count;
    uint64_t unseen_return_count; /* shown only by a later sample, so their time is unknown */

    /* Neighbouring stretches of one activity are sent as one span. */
    enum activity unsent_activity;
    uint64_t unsent_start;
    uint64_t unsent_end;
};

/* What the host says about the recording, besides its records. It is the same in each pass. */
struct declared {
    enum offcpu_scope scope;
    bool has_switch_records;
    /* When the events were enabled and disabled, or 0 */
    uint64_t start;
    uint64_t end;
};

/* A zeroed table is empty. */
struct threads {
    struct table by_id;
    struct table by_kernel_id; /* in a PID namespace, where payloads hold other ids than records */
    struct array all;          /* of pointers, by index */
    struct thread *latest;
    uint64_t latest_key;
    struct texts texts;
    struct table culprits;
    struct table switches; /* the latest of each CPU: see cpuholders.h */
    struct span_sink sink; /* for SPAN_ACTIVITY, if `take` is set */
    bool out_of_memory;

    struct declared declared;
    bool is_in_pid_namespace;
    bool has_outsiders; /* threads outside that namespace, which have the id 0 */
    bool has_idle_samples;
    bool has_switch_records;
    bool has_cgroups;
    bool has_wakeups;
    bool guesses_io; /* an uninterruptible sleep had no kernel stack to tell */
    uint64_t born_count;

    uint64_t ordinal; /* of the current record, from 1 */
    uint64_t start;   /* of the first record that has a time */
    bool has_samples;
    uint64_t first_sample; /* or the declared start. Only from then on are the events sure to be enabled. */
    bool knows_extent;
    bool starts_with_wakeup;
    bool has_finished;
    uint64_t end;

    /* Ordinals of the latest losses */
    uint64_t last_loss;
    struct table last_loss_by_cpu;
};

void threads_deinit(struct threads *threads);
void threads_declare(struct threads *threads, const struct declared *declared);

static inline uint64_t thread_key(int32_t tid, uint32_t cpu)
{
    return tid == 0 ? 1ULL << 32 | cpu : (uint32_t)tid;
}

/* The thread that has this id now, or NULL. */
struct thread *threads_find(const struct threads *threads, int32_t tid);
/* These two return NULL when out of memory. */
struct thread *threads_obtain(struct threads *threads, int32_t tid, uint32_t cpu);
struct thread *threads_add(struct threads *threads, int32_t tid, uint32_t cpu);
/* Gives the id of an ended leader to the thread of its process that called exec. NULL if that was never seen. */
struct thread *threads_replace_leader(struct threads *threads, const struct thread *leader, uint32_t cpu);
void threads_note_kernel_id(struct threads *threads, struct thread *thread, int32_t kernel_id);
struct thread *threads_find_by_kernel_id(const struct threads *threads, int32_t kernel_id);
/* What `threads` knows of a thread from another pass. */
const struct thread *threads_counterpart(const struct threads *threads, const struct thread *thread);
/* Only a recording of whole CPUs has samples of the idle task. */
enum offcpu_scope threads_scope(const struct threads *threads);

/* The texts must be those of these threads, or outlive them. NULL when out of memory, which the threads note. */
const struct culprit *threads_culprit(struct threads *threads, struct culprit_key key);
const struct culprit *threads_blame(struct threads *threads, const struct thread *thread, enum blame_reason reason,
                                    uint64_t time);

void thread_rename(struct threads *threads, struct thread *thread, const char *name);
void thread_move_to_cgroup(struct threads *threads, struct thread *thread, const char *path, uint64_t time);
const char *thread_cgroup(const struct thread *thread, uint64_t time);
struct offcpu_thread thread_identity(const struct thread *thread);
