/* What the loads share: clocks, threads and output. main.c lists the loads. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#define OWN_FRAME __attribute__((noinline))
#define NS_PER_US 1000LL
#define NS_PER_MS 1000000LL
#define CANNOT_RUN 77

struct schedstat {
    long long running_ns;
    long long queued_ns;
};

long long now(void);
/* It rises only while the calling thread is neither on a CPU nor waiting for one. */
long long sleep_clock(void);
struct schedstat schedstat_of(pid_t pid);

void nap(long long ns);
void spin(long long ns);

void set_name(const char *name);
pthread_t start(void *(*work)(void *), void *argument);
/* Of those that the process had at its start. */
int first_cpu(void);
int last_cpu(void);
void pin(pid_t pid, int cpu);

/* Also starts the minute after which the process ends by itself. */
void say_ready(void);
/* The figures of a run make one JSON object, which end_figures() closes. */
void print_figure(const char *key, long long value);
void end_figures(void);

/* cpu.c */
void hog(const char *name, int nice);
void starved(void);
void victim(const char *name, long long ns, pid_t heavy, pid_t light, long long move_ns);
/* faults.c */
void faults(const char *path, long long ns);
/* holders.c */
void holders(int threads, long long hold_ns, long long ns);
/* locks.c */
void locks(long long hold_ns, long long ns);
void expire(long long ns);
void deadlock(void);
/* calls.c */
void calls(long long ns);
/* requests.c */
void requests(int count, long long ns);
