/* Why a thread sleeps, as far as its state and its system call tell. */
#pragma once

#include "bpf/pots.bpf.h"

#define FUTEX_WAIT 0
#define FUTEX_LOCK_PI 6
#define FUTEX_WAIT_BITSET 9
#define FUTEX_LOCK_PI2 13
#define FUTEX_COMMAND_BITS 0x7f
#define FUTEX_IS_PRIVATE 0x80
#define FILE_TYPE_BITS 0170000
#define FILE_IS_PIPE 0010000
#define FILE_IS_SOCKET 0140000
#define TCP_ESTABLISHED 1
/* musl's condition variables wait on a lock word in their own frame. */
#define NEAR_STACK_POINTER 512
/* Threads that take turns this fast are spared the look at their file. */
#define TOO_SHORT_TO_REOPEN_NS 8000

static __always_inline __u32 sort_of_call(const struct system_call *call)
{
    __u64 number = (__u32)call->number;
    barrier_var(number);
    __u32 sort = number < SYSTEM_CALL_COUNT ? settings.calls[call->is_32_bit & 1][number] : CALL_UNKNOWN;
    return sort ? sort : CALL_OTHER;
}

/* A lock with waiters is 2 or 3 in glibc and Rust. musl, and Rust's and glibc's other locks, set a top bit. */
static __always_inline bool may_be_mutex(const struct system_call *call)
{
    __u32 command = call->second & FUTEX_COMMAND_BITS;
    __u32 value = call->third;
    if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2)
        return true;
    bool is_parked_thread = command == FUTEX_WAIT_BITSET && value == ~0U;
    return (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && !is_parked_thread &&
           (value / 2 == 1 || value >> 30);
}

static __always_inline __u32 take_futex(struct followed_thread *thread, struct task_struct *task,
                                        const struct system_call *call, __u64 now)
{
    if (!may_be_mutex(call))
        return CALL_FUTEX;
    __u64 process = call->second & FUTEX_IS_PRIVATE ? (__u32)thread->who.pid : 0;
    join_pot(thread, (call->first ^ process << 42) * GOLDEN_RATIO >> 32 | 1, now);
    if (call->first - user_stack_pointer(task) < NEAR_STACK_POINTER)
        return CALL_FUTEX;
    return CALL_FUTEX | SLEEP_LOOKS_LIKE_MUTEX | (call->second & FUTEX_COMMAND_BITS ? 0 : SLEEP_IS_PLAIN_FUTEX);
}

/* A thread that waits for its client, or for a new one, owes no answer. */
static __always_inline __u32 take_descriptor(struct followed_thread *thread, struct task_struct *task,
                                             const struct system_call *call, __u32 sort, bool is_same_file)
{
    if (sort == CALL_ACCEPT)
        thread->socket = 0;
    if (sort != CALL_BY_DESCRIPTOR && !thread->socket)
        return CALL_SOCKET;
    thread->descriptor = call->first + 1;
    if (is_same_file && !thread->socket)
        return thread->sleep_traits & SLEEP_CALL_BITS;
    const struct file *file = file_of(task, call->first);
    __u32 type = BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_BITS;
    if (type != FILE_IS_SOCKET)
        return type == FILE_IS_PIPE ? CALL_PIPE : CALL_OTHER;
    const struct socket *socket = thread->socket ? BPF_CORE_READ(file, private_data) : NULL;
    if (socket && (__u64)BPF_CORE_READ(socket, sk) == thread->socket)
        thread->socket = 0;
    return CALL_SOCKET;
}

/*
 * Sets the traits, and returns the activity. The kernel does not flag a wait for a file system's journal as I/O,
 * although that is most of an fsync.
 */
static __always_inline __u32 begin_sleep(struct followed_thread *thread, struct task_struct *task, __u64 run_ns,
                                         __u64 now)
{
    unsigned state = task->__state;
    const struct system_call call = system_call_of(task);
    bool is_program = task->mm;
    /* Another CPU may be waking it already, which leaves neither of these. */
    bool is_chosen = !(state & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT)) || state & TASK_NOLOAD;
    __u32 sort = is_program ? sort_of_call(&call) : CALL_OTHER;
    __u32 traits = sort == CALL_OTHER_FUTEX ? CALL_FUTEX : sort == CALL_SYNC ? CALL_OTHER : sort;
    __u16 former_descriptor = thread->descriptor;
    thread->mutex = thread->descriptor = 0;
    if (is_stopped(task))
        traits = CALL_STOPPED | SLEEP_IS_BLOCKED;
    else if (is_program && (call.number < 0 || thread->is_reclaiming || is_stalled_for_memory(task)))
        traits = CALL_MEMORY | SLEEP_IS_BLOCKED;
    else if (sort == CALL_FUTEX)
        traits = is_chosen ? take_futex(thread, task, &call, now) : CALL_OTHER;
    else if (sort == CALL_SOCKET || sort == CALL_ACCEPT || sort == CALL_BY_DESCRIPTOR)
        traits = take_descriptor(thread, task, &call, sort,
                                 run_ns < TOO_SHORT_TO_REOPEN_NS && former_descriptor == call.first + 1);
    thread->sleep_traits = traits | (is_chosen ? 0 : SLEEP_IS_BLOCKED);
    bool is_for_disk = is_in_io_wait(task) || (sort == CALL_SYNC && state == TASK_UNINTERRUPTIBLE);
    return is_for_disk && state & TASK_UNINTERRUPTIBLE ? IS_IN_IO_WAIT : IS_ASLEEP;
}

/*
 * For the end of a sleep, since another thread may have answered meanwhile. Some bytes need no answer, and nothing says
 * which. So a client that goes on sending is owed none. Nor is one if the thread was back in its event loop: a poll
 * counts only if a task or a signal ends it, as a database's wait for a row is.
 */
static __noinline bool owes_answer(struct followed_thread *thread, struct task_struct *task, bool is_ended_by_task)
{
    const struct tcp_sock *tcp = (const struct tcp_sock *)thread->socket;
    bool is_polling = (thread->sleep_traits & SLEEP_CALL_BITS) == CALL_POLL;
    return BPF_CORE_READ(tcp, write_seq) == thread->written && BPF_CORE_READ(tcp, rcv_nxt) == thread->received &&
           BPF_CORE_READ((const struct sock *)tcp, __sk_common.skc_state) == TCP_ESTABLISHED &&
           (!is_polling || is_ended_by_task || has_pending_signal(task));
}
