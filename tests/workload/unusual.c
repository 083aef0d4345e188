/*
 * Usage: unusual MODE [COUNT]
 * Sleeps in the function PLANTED, which each mode reaches in its own way. The tests build it with many toolchains.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef PLANTED
#define PLANTED planted
#endif
#define KEPT __attribute__((noinline))
#define PAGE_SIZE 4096
#define FRAME_SIZE 480

static long count = 100;
static volatile long sink;

/* The secret is put together here, so that it is in no binary and no command line. */
KEPT void PLANTED(void)
{
    volatile char secret[] = "RDBQDS,NM,SGD,RS@BJ";
    for (size_t i = 0; i + 1 < sizeof(secret); i++)
        secret[i]++;
    for (long i = 0; i < count; i++)
        usleep(1000); /* NOLINT(bugprone-signal-handler): one mode calls this from its own raise() */
    sink = (unsigned char)secret[0];
}

KEPT void descend(long depth) /* NOLINT(misc-no-recursion) */
{
    volatile char room[FRAME_SIZE];
    room[0] = (char)depth;
    if (depth > 1)
        descend(depth - 1);
    else
        PLANTED();
    sink = (unsigned char)room[0];
}

KEPT void *in_thread(void *depth)
{
    descend(*(const long *)depth);
    return NULL;
}

KEPT int in_clone(void *unused)
{
    return unused != NULL;
}

KEPT int run_clones(long number)
{
    static char stack[1 << 16];
    for (; number > 0; number--) {
        if (waitpid(clone(in_clone, stack + sizeof(stack), CLONE_VM | SIGCHLD, NULL), NULL, 0) < 0)
            return 1;
    }
    return 0;
}

KEPT void on_signal(int number)
{
    PLANTED(); /* NOLINT(bugprone-signal-handler) */
    sink = number;
}

/* Programs do this to get huge pages. The code lies in the program, so the C library's calls run meanwhile. */
static int move_own_code(void)
{
    char *page = (char *)PLANTED - (uintptr_t)PLANTED % PAGE_SIZE;
    char *copy = mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return copy == MAP_FAILED || mprotect(memcpy(copy, page, PAGE_SIZE), PAGE_SIZE, PROT_READ | PROT_EXEC) ||
           mremap(copy, PAGE_SIZE, PAGE_SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, page) != page ||
           mprotect(page, PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC);
}

static void list_in_map(const void *code, size_t size, const char *name)
{
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "a");
    fprintf(map, "not a line\n%lx %zx %s\n", (unsigned long)code, size, name);
    fclose(map);
}

/* The generated function sets a frame pointer, and calls its argument. A JVM writes its map only as it ends. */
static int run_generated(const char *mode)
{
#ifdef __x86_64__
    static const unsigned char call[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
    static const uint32_t call[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *code = mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        return 1;
    memcpy(code, call, sizeof(call));
    __builtin___clear_cache(code, code + sizeof(call));
    if (strcmp(mode, "jit-reused") == 0) {
        list_in_map(code, sizeof(call), "first function");
        ((void (*)(void (*)(void)))code)(PLANTED);
        list_in_map(code, sizeof(call), "second function");
    }
    ((void (*)(void (*)(void)))code)(PLANTED);
    if (strcmp(mode, "jit") == 0)
        list_in_map(code, sizeof(call), "generated function");
    return 0;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    long number = argc > 2 ? strtol(argv[2], NULL, 10) : count;
    pthread_t thread;
    int status = 0;
    if (strcmp(mode, "deep") == 0) {
        descend(number);
    } else if (strcmp(mode, "thread") == 0) {
        status = pthread_create(&thread, NULL, in_thread, &number) || pthread_join(thread, NULL);
    } else if (strcmp(mode, "threads") == 0) {
        count = 0;
        for (long depth = 0; number > 0 && !status; number--)
            status = pthread_create(&thread, NULL, in_thread, &depth) || pthread_join(thread, NULL);
    } else if (strcmp(mode, "clones") == 0) {
        status = run_clones(number);
    } else if (strcmp(mode, "signal") == 0) {
        signal(SIGUSR1, on_signal);
        raise(SIGUSR1);
    } else if (strncmp(mode, "jit", strlen("jit")) == 0) {
        count = number;
        status = run_generated(mode);
    } else {
        count = number;
        status = strcmp(mode, "moved") == 0 && move_own_code();
        PLANTED();
    }
    sink = status;
    return status;
}
