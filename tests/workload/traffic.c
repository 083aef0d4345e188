/*
 * A TCP load on loopback that never blocks, at a chosen pace.
 *
 *   traffic [-t REQUESTS] RATE:MILLISECONDS...
 *
 * Each operand is a phase; a rate of 0 is as fast as possible. With -t, a new thread takes over after that many
 * requests. upload() sends three requests for each of heartbeat()'s. It prints a line for each phase: the requests,
 * and the nanoseconds of wall time and of CPU time.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))
#define NS_PER_S 1000000000LL
#define NS_PER_MS 1000000LL
#define MESSAGE_SIZE 64

struct load {
    int client;
    int server;
    unsigned seed;
    long long rate;
    long long start;
    long long end;
    long long requests;
    long long requests_per_thread;
};

static long long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static void connect_ends(struct load *load)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    const int on = 1;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    load->client = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, 1) ||
        getsockname(listener, (struct sockaddr *)&address, &size) ||
        connect(load->client, (struct sockaddr *)&address, size) ||
        setsockopt(load->client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
        err(1, "loopback socket");
    load->server = accept(listener, NULL, NULL);
    if (load->server < 0 || setsockopt(load->server, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
        err(1, "accept");
}

static OWN_FRAME void pass(int from, int to)
{
    char message[MESSAGE_SIZE] = {0};
    if (write(from, message, sizeof(message)) < 0 || read(to, message, sizeof(message)) < 0)
        err(1, "loopback");
}

static OWN_FRAME void upload(const struct load *load)
{
    pass(load->client, load->server);
    pass(load->server, load->client);
}

static OWN_FRAME void heartbeat(const struct load *load)
{
    pass(load->client, load->server);
    pass(load->server, load->client);
}

static void *serve(void *argument)
{
    struct load *load = argument;
    for (long long served = 0; now(CLOCK_MONOTONIC) < load->end;) {
        if (rand_r(&load->seed) % 4)
            upload(load);
        else
            heartbeat(load);
        load->requests++;
        if (load->rate) {
            long long due = load->start + load->requests * NS_PER_S / load->rate;
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){due / NS_PER_S, due % NS_PER_S}, NULL);
        }
        if (++served == load->requests_per_thread)
            break;
    }
    return NULL;
}

static void run_phase(struct load *load, const char *phase)
{
    char *rest;
    load->rate = strtoll(phase, &rest, 10);
    if (*rest != ':')
        errx(2, "%s: a phase is RATE:MILLISECONDS", phase);
    long long cpu_start = now(CLOCK_PROCESS_CPUTIME_ID);
    load->start = now(CLOCK_MONOTONIC);
    load->end = load->start + strtoll(rest + 1, NULL, 10) * NS_PER_MS;
    load->requests = 0;

    if (!load->requests_per_thread)
        serve(load);
    for (pthread_t thread; now(CLOCK_MONOTONIC) < load->end; pthread_join(thread, NULL)) {
        if (pthread_create(&thread, NULL, serve, load))
            errx(1, "cannot start a thread");
    }
    printf("%lld %lld %lld\n", load->requests, now(CLOCK_MONOTONIC) - load->start,
           now(CLOCK_PROCESS_CPUTIME_ID) - cpu_start);
}

int main(int argc, char **argv)
{
    struct load load = {.seed = 1};
    for (int option; (option = getopt(argc, argv, "t:")) != -1;) {
        if (option != 't')
            return 2;
        load.requests_per_thread = strtoll(optarg, NULL, 10);
    }
    connect_ends(&load);
    for (int i = optind; i < argc; i++)
        run_phase(&load, argv[i]);
    return 0;
}
