/*
 * The load of scripts/bench: threads that each send datagrams to themselves on loopback, from 24 frames deep.
 *
 *   service THREADS MESSAGES    MESSAGES in all, each of which raises one softirq
 *   service THREADS MESSAGES shared    on one socket, whose locks they contend for
 */
#include <arpa/inet.h>
#include <err.h>
#include <pthread.h>
#include <stdlib.h>

#define OWN_FRAME __attribute__((noinline))
#define DEPTH 24
#define PATHS 64
#define MAX_THREADS 1000

static long messages_per_thread;
static int shared_socket = -1;

static int open_socket(void)
{
    int link = socket(AF_INET, SOCK_DGRAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    if (bind(link, (struct sockaddr *)&address, size) || getsockname(link, (struct sockaddr *)&address, &size) ||
        connect(link, (struct sockaddr *)&address, size))
        err(1, "loopback socket");
    return link;
}

/* The bits of `path` choose between two calls at each level, which gives that many different stacks. */
static OWN_FRAME long descend(int link, int depth, unsigned path) /* NOLINT(misc-no-recursion) */
{
    char message[64] = {0};
    if (depth == 0)
        return send(link, message, sizeof(message), 0) + recv(link, message, sizeof(message), MSG_DONTWAIT);
    if (path & 1) {
        long sum = descend(link, depth - 1, path >> 1);
        __asm__ volatile("nop" ::: "memory");
        return sum;
    }
    return descend(link, depth - 1, path >> 1) + 1;
}

static void *serve(void *unused)
{
    int link = shared_socket >= 0 ? shared_socket : open_socket();
    unsigned seed = (unsigned)link;
    for (long i = 0; i < messages_per_thread; i++)
        descend(link, DEPTH, (unsigned)rand_r(&seed) % PATHS);
    return unused;
}

int main(int argc, char **argv)
{
    long thread_count = argc >= 3 ? strtol(argv[1], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MAX_THREADS)
        errx(2, "usage: service THREADS MESSAGES [shared]");
    messages_per_thread = strtol(argv[2], NULL, 10) / thread_count;
    if (argc > 3)
        shared_socket = open_socket();

    pthread_t threads[MAX_THREADS];
    for (long i = 0; i < thread_count; i++) {
        if (pthread_create(&threads[i], NULL, serve, NULL))
            errx(1, "cannot start a thread");
    }
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
