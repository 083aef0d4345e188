/*
 * A loopback load whose softirq time and waits are known.
 *
 *   relay ratio ROUNDS    upload() sends three messages for each of heartbeat()'s, and nap() sleeps halfway
 *   relay batch ROUNDS    the same with long softirqs, to which recording adds little
 *   relay cost ROUNDS     both send equally often, but upload()'s message costs more to receive
 *   relay switch ROUNDS   sends once; then two threads on one CPU take turns
 *
 * It prints each of these functions' stacks as libunwind sees them, outermost frame last.
 */
#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include <arpa/inet.h>
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))
#define NAP_NS 100000000
#define LIGHT_SIZE 64
#define HEAVY_SEGMENTS 24
#define BATCH_SEGMENTS 64
#define UDP_SEGMENT_OPTION 103

struct link {
    int sender;
    int receiver;
    int segments;
};

static OWN_FRAME void print_stack_once(bool *printed)
{
    if (*printed)
        return;
    *printed = true;

    unw_context_t context;
    unw_cursor_t cursor;
    unw_getcontext(&context);
    unw_init_local(&cursor, &context);
    printf("stack");
    while (unw_step(&cursor) > 0) {
        char name[128] = "?";
        unw_word_t offset;
        unw_get_proc_name(&cursor, name, sizeof(name), &offset);
        printf(" %s", name);
        if (strcmp(name, "main") == 0)
            break;
    }
    printf("\n");
}

/* libc has no frame pointers, so its wrappers would hide their caller from `perf record -g`. */
static inline __attribute__((always_inline)) long direct_call(long number, long first, const void *second, long third)
{
#if defined(__x86_64__)
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "0"(number), "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return result;
#else
    return syscall(number, first, second, third);
#endif
}

static inline __attribute__((always_inline)) void transmit(const struct link *link)
{
    static const char message[LIGHT_SIZE * BATCH_SEGMENTS];
    if (direct_call(SYS_write, link->sender, message, (long)LIGHT_SIZE * link->segments) < 0)
        errx(1, "cannot send");
}

static OWN_FRAME void upload(const struct link *link)
{
    static bool printed;
    print_stack_once(&printed);
    transmit(link);
}

static OWN_FRAME void heartbeat(const struct link *link)
{
    static bool printed;
    print_stack_once(&printed);
    transmit(link);
}

static OWN_FRAME void nap(void)
{
    static bool printed;
    print_stack_once(&printed);
    const struct timespec time = {0, NAP_NS};
    direct_call(SYS_nanosleep, (long)&time, NULL, 0);
}

static OWN_FRAME void drain(const struct link *link)
{
    char message[LIGHT_SIZE];
    for (int i = 0; i < link->segments; i++) {
        if (recv(link->receiver, message, sizeof(message), 0) < 0)
            err(1, "recv");
    }
}

/* Loopback carries a segmented datagram whole, and splits it in the softirq. */
static struct link open_link(int segments)
{
    struct link link = {socket(AF_INET, SOCK_DGRAM, 0), socket(AF_INET, SOCK_DGRAM, 0), segments};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    const int segment_size = LIGHT_SIZE;
    if (bind(link.receiver, (struct sockaddr *)&address, size) ||
        getsockname(link.receiver, (struct sockaddr *)&address, &size) ||
        connect(link.sender, (struct sockaddr *)&address, size) ||
        (segments > 1 && setsockopt(link.sender, IPPROTO_UDP, UDP_SEGMENT_OPTION, &segment_size, sizeof(segment_size))))
        err(1, "loopback socket");
    return link;
}

static OWN_FRAME void relay(long rounds, int sends_per_round, int upload_segments, int heartbeat_segments)
{
    const struct link uploads = open_link(upload_segments);
    const struct link heartbeats = upload_segments != heartbeat_segments ? open_link(heartbeat_segments) : uploads;
    unsigned seed = 1;
    for (long round = 0; round < rounds; round++) {
        if (round == rounds / 2)
            nap();
        /* A random slot, so that neither function always finds the caches cold. */
        int heartbeat_slot = rand_r(&seed) % sends_per_round;
        for (int slot = 0; slot < sends_per_round; slot++) {
            if (slot == heartbeat_slot)
                heartbeat(&heartbeats);
            else
                upload(&uploads);
            drain(slot == heartbeat_slot ? &heartbeats : &uploads);
        }
    }
}

struct turns {
    int mine;
    int theirs;
    long count;
};

static void *take_turns(void *argument)
{
    const struct turns *turns = argument;
    char token = 0;
    for (long i = 0; i < turns->count; i++) {
        if (read(turns->mine, &token, 1) != 1 || write(turns->theirs, &token, 1) != 1)
            err(1, "pipe");
    }
    return NULL;
}

static void switch_threads(long rounds)
{
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(sched_getcpu(), &one_cpu);
    int there[2];
    int back[2];
    if (sched_setaffinity(0, sizeof(one_cpu), &one_cpu) || pipe(there) || pipe(back) || write(back[1], "", 1) != 1)
        err(1, "set-up");

    pthread_t peer;
    struct turns peer_turns = {there[0], back[1], rounds};
    if (pthread_create(&peer, NULL, take_turns, &peer_turns))
        errx(1, "cannot start a thread");
    take_turns(&(struct turns){back[0], there[1], rounds});
    pthread_join(peer, NULL);
}

int main(int argc, char **argv)
{
    const char *mode = argc == 3 ? argv[1] : "";
    long rounds = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(mode, "ratio") == 0) {
        relay(rounds, 4, 1, 1);
    } else if (strcmp(mode, "batch") == 0) {
        relay(rounds, 4, BATCH_SEGMENTS, BATCH_SEGMENTS);
    } else if (strcmp(mode, "cost") == 0) {
        relay(rounds, 2, HEAVY_SEGMENTS, 1);
    } else if (strcmp(mode, "switch") == 0) {
        relay(1, 2, 1, 1);
        switch_threads(rounds);
    } else {
        errx(2, "usage: relay ratio|batch|cost|switch ROUNDS");
    }
    return 0;
}
