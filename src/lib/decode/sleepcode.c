#include "decode/sleepcode.h"

#include "decode/frames.h"

#include <string.h>

/* Parts of names, since libraries add prefixes and move their modules. */
/* clang-format off */
static const char *const mutex_code[] = {
    /* glibc and musl, and so C++ */
    "pthread_mutex_lock", "pthread_mutex_timedlock", "pthread_mutex_clocklock", "pthread_mutex_cond_lock",
    "pthread_rwlock_", "lll_lock_wait", "__lockfile",
    /* Rust */
    "::lock_contended", "::read_contended", "::write_contended", "raw_mutex::RawMutex", "raw_rwlock::RawRwLock",
    /* The JVM */
    "ObjectMonitor::enter", "ObjectMonitor::EnterI", "ObjectMonitor::ReenterI", "ObjectMonitor::reenter",
    "ObjectSynchronizer::enter", "ReentrantLock.lock", "ReentrantLock$Sync.lock", "ReadLock.lock", "WriteLock.lock",
    "StampedLock.acquire", "QueuedSynchronizer.acquire(int)",
    /* Go's runtime, Abseil and Python */
    "runtime.lock2", "::Mutex::LockSlow", "take_gil", NULL,
};
static const char *const java_idle_code[] = {
    "ConditionObject.await", "ConditionNode.block", "ForkJoinPool.awaitWork", "CountDownLatch.await", "Semaphore.acquire",
    "acquireShared", "FutureTask.", "CompletableFuture", "Queue.take", "Queue.poll", "ThreadPoolExecutor.getTask", NULL,
};
static const char *const idle_code[] = {
    "sem_wait", "sem_timedwait", "sem_clockwait", "pthread_join", "pthread_timedjoin", "pthread_barrier_wait",
    "Condvar", "Parker::park", "Parker>::park", "thread::park", "Thread::park", "__atomic_wait", "runtime.notesleep",
    "runtime.notetsleep", "gomp_", NULL,
};
static const char *const condition_code[] = {
    "pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait", NULL,
};

static const struct {
    enum sleep_call call;
    const char *const functions[12];
} kernel_code[] = {
    {CALL_FUTEX, {"futex_wait*", "futex_lock_pi", "do_futex", NULL}},
    {CALL_POLL, {"ep_poll", "do_epoll_wait", "do_sys_poll", "do_poll", "do_select", "io_cqring_wait", NULL}},
    {CALL_SOCKET, {"sk_wait_data", "sk_stream_wait*", "inet_csk_accept", "unix_stream_read_generic", "unix_accept",
                   "__skb_wait_for_more_packets", "__inet_stream_connect", "sock_alloc_send_pskb", NULL}},
    {CALL_PIPE, {"pipe_read", "pipe_write", "anon_pipe_read", "anon_pipe_write", NULL}},
    {CALL_TIMER, {"do_nanosleep", "hrtimer_nanosleep", NULL}},
    {CALL_CHILD, {"do_wait", "kernel_wait4", "kernel_clone", NULL}},
    {CALL_MEMORY, {"handle_mm_fault", "try_to_free_pages", "try_to_free_mem_cgroup_pages", "try_to_compact_pages",
                   "mem_cgroup_handle_over_high", "__mem_cgroup_handle_over_high", NULL}},
    {CALL_STOPPED, {"do_signal_stop", "ptrace_stop", "__refrigerator", "do_freezer_trap", NULL}},
};
/* clang-format on */

static bool contains_one_of(const char *name, const char *const *parts)
{
    while (*parts && !strstr(name, *parts))
        parts++;
    return *parts;
}

enum futex_use futex_use_of(const char *function)
{
    if (contains_one_of(function, mutex_code) || strcmp(function, "__lock") == 0)
        return FUTEX_USE_MUTEX;
    if (contains_one_of(function, java_idle_code))
        return FUTEX_USE_JAVA_IDLE;
    if (strstr(function, "QueuedSynchronizer.acquire("))
        return FUTEX_USE_JAVA_ACQUIRE;
    if (contains_one_of(function, condition_code))
        return FUTEX_USE_CONDITION;
    if (contains_one_of(function, idle_code))
        return FUTEX_USE_IDLE;
    return strcmp(function, "Unsafe_Park") == 0 ? FUTEX_USE_JAVA_PARK : FUTEX_USE_UNKNOWN;
}

enum sleep_call call_of_kernel_function(const char *function)
{
    for (size_t i = 0; i < sizeof(kernel_code) / sizeof(*kernel_code); i++) {
        if (is_one_of(function, kernel_code[i].functions))
            return kernel_code[i].call;
    }
    return CALL_UNKNOWN;
}

bool is_runtimes_rest(const char *function)
{
    static const char *const names[] = {"runtime.notesleep", "runtime.notetsleep", "runtime.netpoll",
                                        "runtime.epollwait", "syscall.EpollWait",  NULL};
    return contains_one_of(function, names);
}
