#include "record/resources.h"

#include "os/errors.h"
#include "record/pids.h"
#include "record/system.h"

#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KB 1024UL

/* For the files that perf reads when it writes the header. */
#define SPARE_DESCRIPTORS 16

/* A ring must hold what comes until a burst is noticed, and the rings of all CPUs must fit into memory. */
#define LARGEST_RING_KB (32 * KB)
#define SMALLEST_RING_KB (4 * KB)
#define ALL_RINGS_KB (512 * KB)
/* What the kernel grants everyone by default, as kernel.perf_event_mlock_kb. */
#define FREE_RING_KB 512

rlim_t raise_soft_limit(int resource)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    return setrlimit(resource, &(struct rlimit){limit.rlim_max, limit.rlim_max}) ? limit.rlim_cur : limit.rlim_max;
}

static bool print_descriptors_needed(rlim_t needed, rlim_t limit)
{
    return print_failure("ulimit -n",
                         "perf needs %llu open files, one for each event, thread and CPU, but the limit is %llu. Raise "
                         "it, name fewer threads with -t, or record the whole machine with -a.",
                         (unsigned long long)needed, (unsigned long long)limit);
}

static size_t count_descriptors(pid_t pid)
{
    char folder[64];
    struct array numbers = {0};
    snprintf(folder, sizeof(folder), "/proc/%d/fd", pid);
    list_numbered_entries(folder, &numbers);
    size_t count = numbers.count;
    array_deinit(&numbers);
    return count;
}

bool reserve_descriptors(size_t count)
{
    /* perf inherits some of ours, and has about as many of its own. */
    rlim_t needed = count + 2 * count_descriptors(getpid()) + SPARE_DESCRIPTORS;
    rlim_t limit = raise_soft_limit(RLIMIT_NOFILE);
    /* Root may raise the hard limit. Threads can still be born before perf has started. */
    return limit >= needed || setrlimit(RLIMIT_NOFILE, &(struct rlimit){2 * needed, 2 * needed}) == 0 ||
           setrlimit(RLIMIT_NOFILE, &(struct rlimit){needed, needed}) == 0 || print_descriptors_needed(needed, limit);
}

bool has_spare_descriptors(pid_t perf)
{
    struct rlimit limit;
    rlim_t needed = count_descriptors(perf) + SPARE_DESCRIPTORS;
    return prlimit(perf, RLIMIT_NOFILE, NULL, &limit) || limit.rlim_cur >= needed ||
           print_descriptors_needed(needed, limit.rlim_cur);
}

static bool may_lock_any_memory(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return (sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK)) || system_setting("perf_event_paranoid") < 0;
}

size_t choose_ring_kb(void)
{
    size_t cpu_count = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    size_t wanted = LARGEST_RING_KB;
    while (wanted > SMALLEST_RING_KB && wanted * cpu_count > ALL_RINGS_KB)
        wanted /= 2;
    if (may_lock_any_memory())
        return wanted;

    /* Each ring has one more page. The free share is not counted on, since another perf may have taken it. */
    rlim_t allowed = raise_soft_limit(RLIMIT_MEMLOCK) / KB;
    size_t page = (size_t)sysconf(_SC_PAGESIZE) / KB;
    size_t size = wanted;
    while (size > FREE_RING_KB && (size + page) * cpu_count > allowed)
        size /= 2;
    if (size < wanted)
        print_failure("ulimit -l",
                      "Warning: the limit on locked memory allows buffers of only %zu kB, so a burst may lose records. "
                      "Raise it to %zu, or grant CAP_IPC_LOCK.",
                      size, (wanted + page) * cpu_count);
    return size;
}
