#include "record/watcher.h"

#include "base/saturate.h"
#include "os/clock.h"
#include "os/errors.h"
#include "os/files.h"
#include "record/pids.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_MS 1000000
/* A command loads most of its binaries at the start, so the pause begins short and grows. */
#define LONGEST_PAUSE_MS 32
/* With many processes it grows further, until the watch takes a hundredth of the time. */
#define PAUSE_PER_LOOK 100

/* As the command is until its exec. */
static bool is_our_program(int pid)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/exe", pid);
    return paths_lead_to_one_file(path, "/proc/self/exe");
}

static void hold(void *processes, const struct mapping *mapping)
{
    processes_hold(processes, mapping);
}

static void look(struct watcher *watcher)
{
    if (watcher->is_whole_machine) {
        watcher->pids.count = 0;
        list_numbered_entries("/proc", &watcher->pids);
    } else {
        drop_ended(&watcher->pids);
        add_descendants(&watcher->pids);
    }
    ARRAY_FOR_EACH (const int, pid, &watcher->pids) {
        if (!is_our_program(*pid))
            list_mappings(*pid, *pid, hold, watcher->processes);
    }
}

static uint64_t own_cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return timespec_ns(time);
}

static void *watch(void *context)
{
    struct watcher *watcher = context;
    uint64_t previous_ns = 0;
    for (int pause_ms = 1;;) {
        uint64_t start = own_cpu_ns();
        look(watcher);
        /* One look that has opened new binaries does not count: more are likely to follow. */
        uint64_t look_ns = own_cpu_ns() - start;
        int fair_pause_ms = (int)(at_most(look_ns, previous_ns) * PAUSE_PER_LOOK / NS_PER_MS);
        previous_ns = look_ns;
        if (poll(&(struct pollfd){watcher->stop, POLLIN, 0}, 1, pause_ms) > 0)
            break;
        if (2 * pause_ms < LONGEST_PAUSE_MS)
            pause_ms *= 2;
        else
            pause_ms = fair_pause_ms > LONGEST_PAUSE_MS ? fair_pause_ms : LONGEST_PAUSE_MS;
    }
    look(watcher);
    return NULL;
}

void watcher_start(struct watcher *watcher, struct processes *processes, const struct targets *targets)
{
    watcher->processes = processes;
    watcher->is_whole_machine = targets->cpus.count;
    ARRAY_FOR_EACH (const int, id, targets->pids.count ? &targets->pids : &targets->tids)
        add_number(&watcher->pids, *id);
    watcher->stop = eventfd(0, EFD_CLOEXEC);
    int error = watcher->stop < 0 ? errno : pthread_create(&watcher->thread, NULL, watch, watcher);
    watcher->is_watching = !error;
    if (error)
        print_failure("record", "Warning: a binary that is gone by the end will have no names: %s", strerror(error));
    if (error && watcher->stop >= 0)
        close(watcher->stop);
}

void watcher_stop(struct watcher *watcher)
{
    if (watcher->is_watching) {
        eventfd_write(watcher->stop, 1);
        pthread_join(watcher->thread, NULL);
        close(watcher->stop);
    }
    array_deinit(&watcher->pids);
    watcher->is_watching = false;
}
