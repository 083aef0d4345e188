#include "holdup.h"

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S (1000 * NS_PER_MS)
#define LIFE_S 60

static cpu_set_t allowed;
static bool has_figures;

static long long read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * NS_PER_S + time.tv_nsec;
}

long long now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static struct schedstat read_schedstat(int file)
{
    char text[128] = "";
    if (pread(file, text, sizeof(text) - 1, 0) <= 0)
        errx(CANNOT_RUN, "this kernel has no schedstat");
    char *rest;
    long long running_ns = strtoll(text, &rest, 10);
    return (struct schedstat){running_ns, strtoll(rest, NULL, 10)};
}

struct schedstat schedstat_of(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/schedstat", pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    struct schedstat times = read_schedstat(file);
    close(file);
    return times;
}

long long sleep_clock(void)
{
    static _Thread_local int file = -1;
    if (file < 0)
        file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    /* The three clocks fit together only if the thread was not preempted between them. */
    for (;;) {
        long long queued_ns = read_schedstat(file).queued_ns;
        long long off_cpu_ns = now() - read_clock(CLOCK_THREAD_CPUTIME_ID);
        if (read_schedstat(file).queued_ns == queued_ns)
            return off_cpu_ns - queued_ns;
    }
}

void nap(long long ns)
{
    nanosleep(&(struct timespec){ns / NS_PER_S, ns % NS_PER_S}, NULL);
}

void spin(long long ns)
{
    for (long long end = now() + ns; now() < end;) {
        /* An emulator is slow at reading the clock. */
        for (volatile int i = 0; i < 500; i++)
            continue;
    }
}

void set_name(const char *name)
{
    prctl(PR_SET_NAME, name);
}

pthread_t start(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, argument))
        errx(1, "cannot start a thread");
    return thread;
}

__attribute__((constructor)) static void find_cpus(void)
{
    if (sched_getaffinity(0, sizeof(allowed), &allowed))
        err(1, "affinity");
}

int first_cpu(void)
{
    int cpu = 0;
    while (!CPU_ISSET(cpu, &allowed))
        cpu++;
    return cpu;
}

int last_cpu(void)
{
    int cpu = CPU_SETSIZE - 1;
    while (!CPU_ISSET(cpu, &allowed))
        cpu--;
    return cpu;
}

void pin(pid_t pid, int cpu)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    if (sched_setaffinity(pid, sizeof(one), &one))
        err(1, "affinity");
}

void say_ready(void)
{
    alarm(LIFE_S);
    puts("ready");
    fflush(stdout);
}

void print_figure(const char *key, long long value)
{
    printf("%s\"%s\": %lld", has_figures ? ", " : "{", key, value);
    has_figures = true;
}

void end_figures(void)
{
    puts("}");
}
