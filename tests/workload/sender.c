/*
 * sender [WAY]: sends datagrams to itself in main > SENDER > transmit (inlined). The tests compile it.
 * WAY puts more between main and SENDER: "deep" 2,000 frames, "signal" a handler, and "generated" code for x86-64 that
 * /tmp/perf-PID.map calls "compiled". That way prints the map's path.
 */
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef SENDER
#define SENDER sender
#endif

static volatile int sink;

static inline __attribute__((always_inline)) void transmit(int peer)
{
    char byte = 0;
    if (send(peer, &byte, 1, 0) != 1 || recv(peer, &byte, 1, 0) != 1)
        _exit(1);
}

__attribute__((noinline)) void SENDER(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *generic = (struct sockaddr *)&address;
    socklen_t size = sizeof(address);
    int peer = socket(AF_INET, SOCK_DGRAM, 0);
    if (bind(peer, generic, size) || getsockname(peer, generic, &size) || connect(peer, generic, size))
        _exit(1);
    for (int i = 0; i < 20000; i++)
        transmit(peer);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is its purpose */
static __attribute__((noinline)) void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        SENDER();
    sink++;
}

static void handler(int number)
{
    SENDER();
    sink = number;
}

static __attribute__((noinline)) int generate(void)
{
    /* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
    static const unsigned char body[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[32];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = code == MAP_FAILED ? NULL : fopen(path, "w");
    if (!map)
        return 1;
    fprintf(map, "%lx %zx compiled\n", (unsigned long)code, sizeof(body));
    fclose(map);
    memcpy(code, body, sizeof(body));
    ((void (*)(void (*)(void)))code)(SENDER);
    return printf("%s", path) < 0;
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    struct sigaction action = {.sa_handler = handler};
    if (strcmp(way, "generated") == 0)
        sink = generate();
    else if (strcmp(way, "signal") == 0)
        sink = sigaction(SIGUSR1, &action, NULL) || raise(SIGUSR1);
    else if (strcmp(way, "deep") == 0)
        descend(2000);
    else
        SENDER();
    return 0;
}
