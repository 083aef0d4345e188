#include "tracers.h"

#include "os/clock.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <err.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <unistd.h>

static void append(struct array *array, const void *item, size_t size)
{
    void *place = array_append(array, size);
    if (!place)
        errx(1, "out of memory");
    memcpy(place, item, size);
}

static bool is_kind(int descriptor, const char *kind)
{
    char path[64];
    char target[64] = "";
    snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    return readlink(path, target, sizeof(target) - 1) > 0 && strstr(target, kind);
}

struct bpf_prog_info info_of_program(int program)
{
    struct bpf_prog_info info = {0};
    bpf_obj_get_info_by_fd(program, &info, &(uint32_t){sizeof(info)});
    return info;
}

static bool take_hook(struct tracer *tracer, int link)
{
    struct hook hook = {0};
    struct bpf_link_info info = {0};
    if (bpf_obj_get_info_by_fd(link, &info, &(uint32_t){sizeof(info)}) || info.type != BPF_LINK_TYPE_RAW_TRACEPOINT)
        return false;
    info = (struct bpf_link_info){.raw_tracepoint = {(uintptr_t)hook.tracepoint, sizeof(hook.tracepoint)}};
    bpf_obj_get_info_by_fd(link, &info, &(uint32_t){sizeof(info)});
    hook.program = bpf_prog_get_fd_by_id(info.prog_id);
    hook.knows_tracepoint = info_of_program(hook.program).type == BPF_PROG_TYPE_TRACING;
    hook.link = link;
    append(&tracer->hooks, &hook, sizeof(hook));
    return true;
}

/* An interrupt's exit is attached before its entry, and detached after it. */
static int compare_hooks(const void *first, const void *second)
{
    return !strstr(((const struct hook *)first)->tracepoint, "_exit") -
           !strstr(((const struct hook *)second)->tracepoint, "_exit");
}

void tracer_add_process(struct tracer *tracer, int pid)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    int process = pidfd_open(pid, 0);
    if (!folder || process < 0)
        err(1, "%s", path);
    size_t former_count = tracer->hooks.count;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int theirs = (int)strtol(entry->d_name, NULL, 10);
        int ours = pidfd_getfd(process, theirs, 0);
        if (is_kind(ours, "perf_event"))
            append(&tracer->events, &ours, sizeof(ours));
        else if (is_kind(ours, "link") && take_hook(tracer, ours))
            sigqueue(pid, SIGRTMIN, (union sigval){theirs});
        else
            close(ours);
    }
    if (tracer->hooks.count == former_count)
        errx(1, "process %d has no hook", pid);
    closedir(folder);
    close(process);
    append(&tracer->pids, &pid, sizeof(pid));
    array_sort(&tracer->hooks, sizeof(struct hook), compare_hooks);
    /* It needs a moment for the signals. */
    sleep(1);
    tracer_switch_off(tracer);
}

void tracer_imitate(struct tracer *tracer, const struct tracer *other)
{
    static const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV}, {.code = BPF_JMP | BPF_EXIT}};
    ARRAY_FOR_EACH (const struct hook, theirs, &other->hooks) {
        struct hook hook = *theirs;
        hook.program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "empty", "GPL", nothing, 2, NULL);
        hook.knows_tracepoint = false;
        append(&tracer->hooks, &hook, sizeof(hook));
    }
}

static void switch_processes(const struct tracer *tracer, int signal, unsigned long request)
{
    ARRAY_FOR_EACH (const int, pid, &tracer->pids) {
        if (kill(*pid, signal))
            err(1, "%s", tracer->name);
    }
    ARRAY_FOR_EACH (const int, event, &tracer->events)
        ioctl(*event, request, 0);
}

void tracer_switch_on(struct tracer *tracer)
{
    ARRAY_FOR_EACH (struct hook, hook, &tracer->hooks) {
        hook->link = bpf_raw_tracepoint_open(hook->knows_tracepoint ? NULL : hook->tracepoint, hook->program);
        if (hook->link < 0)
            err(1, "%s", hook->tracepoint);
    }
    switch_processes(tracer, SIGCONT, PERF_EVENT_IOC_ENABLE);
}

void tracer_switch_off(struct tracer *tracer)
{
    switch_processes(tracer, SIGSTOP, PERF_EVENT_IOC_DISABLE);
    for (size_t i = tracer->hooks.count; i--;) {
        struct hook *hook = array_at(&tracer->hooks, i, sizeof(*hook));
        close(hook->link);
        hook->link = -1;
    }
}

uint64_t tracer_cpu_ns(const struct tracer *tracer)
{
    uint64_t ns = 0;
    ARRAY_FOR_EACH (const int, pid, &tracer->pids) {
        clockid_t clock;
        struct timespec time;
        if (clock_getcpuclockid(*pid, &clock) || clock_gettime(clock, &time))
            errx(1, "%s has ended", tracer->name);
        ns += timespec_ns(time);
    }
    return ns;
}
