/*
 * Runs in a million different stacks, below a function that it has generated and named in its perf map.
 *
 *   branching MILLISECONDS [PAUSE_MICROSECONDS]
 *
 * It also sends to itself on loopback, and spends much of its time in the vdso. With a pause, it sleeps in each stack.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))
#define DEPTH 20

static int link_to_self;
static long long end_ms;
static useconds_t pause_us;

static long long now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000LL + time.tv_nsec / 1000000;
}

static OWN_FRAME int at_the_bottom(void)
{
    char message = 0;
    if (pause_us)
        usleep(pause_us);
    for (int i = 0; i < 100 && now_ms() < end_ms; i++)
        continue;
    return (int)(send(link_to_self, &message, 1, 0) + recv(link_to_self, &message, 1, MSG_DONTWAIT));
}

/* NOLINTBEGIN(misc-no-recursion) */
static int go_right(int depth, unsigned path);

static OWN_FRAME int go_left(int depth, unsigned path)
{
    return 1 + (!depth ? at_the_bottom() : (path & 1 ? go_right : go_left)(depth - 1, path >> 1));
}

static OWN_FRAME int go_right(int depth, unsigned path)
{
    return 2 + (!depth ? at_the_bottom() : (path & 1 ? go_right : go_left)(depth - 1, path >> 1));
}
/* NOLINTEND(misc-no-recursion) */

static OWN_FRAME void wander(void)
{
    for (unsigned seed = 1; now_ms() < end_ms;)
        go_left(DEPTH, (unsigned)rand_r(&seed));
}

static void call_through_generated_code(void (*function)(void))
{
#ifdef __x86_64__
    /* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
    static const unsigned char body[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "we");
    void *code = mmap(NULL, sizeof(body), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!map || code == MAP_FAILED ||
        fprintf(map, "%lx %zx </script><img src=x>\n", (unsigned long)code, sizeof(body)) < 0 || fclose(map))
        err(1, "%s", path);
    ((void (*)(void (*)(void)))memcpy(code, body, sizeof(body)))(function);
#else
    function();
#endif
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3)
        errx(2, "usage: branching MILLISECONDS [PAUSE_MICROSECONDS]");
    end_ms = now_ms() + strtol(argv[1], NULL, 10);
    pause_us = argc == 3 ? (useconds_t)strtoul(argv[2], NULL, 10) : 0;
    link_to_self = socket(AF_INET, SOCK_DGRAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    if (bind(link_to_self, (struct sockaddr *)&address, size) ||
        getsockname(link_to_self, (struct sockaddr *)&address, &size) ||
        connect(link_to_self, (struct sockaddr *)&address, size))
        err(1, "loopback socket");
    call_through_generated_code(wander);
    return 0;
}
