/*
 * Makes threads wait for kernel locks.
 *
 *   contend pipe MILLISECONDS WAITERS
 *   contend forks MILLISECONDS
 *
 * With `pipe`, a thread keeps a pipe's mutex for that long, by a page fault that is served late. The first waiter
 * prints its id, and waits for a line on standard input if WAITERS is 0. At the end each prints the nanoseconds that
 * its call took. `forks` has four processes fork and reap children, which all take tasklist_lock.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))
#define MAX_WAITERS 8
#define FORKERS 4
#define STATUS_NOT_PERMITTED 77
/* Long enough for the live view to unwind the last wait */
#define LINGER_US 100000

struct scene {
    int pipe[2];
    char *missing_page;
    sem_t arrivals;
    int awaits_line;
};

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static OWN_FRAME void *keep_the_pipe(void *context)
{
    const struct scene *scene = context;
    pthread_setname_np(pthread_self(), "keeper");
    if (write(scene->pipe[1], scene->missing_page, 1) != 1)
        err(1, "write");
    return NULL;
}

static OWN_FRAME void *ask_the_pipe(void *context)
{
    struct scene *scene = context;
    pthread_setname_np(pthread_self(), "asker");
    if (scene->awaits_line && (printf("%d\n", gettid()) < 0 || fflush(stdout) || getchar() == EOF))
        errx(1, "no line");
    sem_post(&scene->arrivals);
    long long start = now();
    if (ioctl(scene->pipe[0], FIONREAD, &(int){0}))
        err(1, "ioctl");
    printf("%lld\n", now() - start);
    return NULL;
}

static void contend_for_pipe(long milliseconds, long waiter_count)
{
    struct scene scene = {.awaits_line = !waiter_count};
    size_t size = (size_t)getpagesize();
    scene.missing_page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const struct uffdio_range page = {(unsigned long)scene.missing_page, size};
    int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    if (faults < 0 || ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) ||
        ioctl(faults, UFFDIO_REGISTER, &(struct uffdio_register){page, .mode = UFFDIO_REGISTER_MODE_MISSING}))
        err(STATUS_NOT_PERMITTED, "userfaultfd");

    pthread_t threads[1 + MAX_WAITERS];
    if (pipe(scene.pipe) || sem_init(&scene.arrivals, 0, 0) || pthread_create(threads, NULL, keep_the_pipe, &scene) ||
        read(faults, &(struct uffd_msg){0}, sizeof(struct uffd_msg)) < 0)
        err(1, "keeper");
    waiter_count += !waiter_count;
    for (long i = 1; i <= waiter_count; i++) {
        if (pthread_create(&threads[i], NULL, ask_the_pipe, &scene) || sem_wait(&scene.arrivals))
            err(1, "asker");
    }
    usleep((useconds_t)milliseconds * 1000);
    if (ioctl(faults, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){.range = page}))
        err(1, "page");
    for (long i = 0; i <= waiter_count; i++)
        pthread_join(threads[i], NULL);
    usleep(LINGER_US);
}

static void fork_until(long long end)
{
    while (now() < end) {
        if (fork() == 0)
            _exit(0);
        wait(NULL);
    }
    _exit(0);
}

int main(int argc, char **argv)
{
    long milliseconds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (argc == 4 && strcmp(argv[1], "pipe") == 0 && strtoul(argv[3], NULL, 10) <= MAX_WAITERS) {
        contend_for_pipe(milliseconds, strtol(argv[3], NULL, 10));
        return 0;
    }
    if (argc != 3 || strcmp(argv[1], "forks") != 0)
        errx(2, "Usage: contend pipe MILLISECONDS WAITERS, or contend forks MILLISECONDS");
    for (int i = 0; i < FORKERS; i++) {
        if (fork() == 0)
            fork_until(now() + milliseconds * 1000000);
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
