/*
 * Loads that print what they themselves, or the kernel, measured.
 *
 *   timed spikes COUNT       send_cheap() sends COUNT datagrams, and send_slow() ten whose softirq takes about 1 ms.
 *                            Prints the start and the length of each of those calls.
 *   timed waits MS           One thread shares its CPU with another for that long, and then sleeps as long in nap().
 *                            Prints its id, its time on the CPU and in the run queue by schedstat, and its sleep.
 *   timed switches MS        Two threads on one CPU take turns. Prints the switches.
 *   timed crowd THREADS MS   Each thread sends a datagram ten times a second. Prints "ready", and then the datagrams.
 *   timed naps THREADS MS    Each thread calls nap_long() and nap_short() in turn, which sleep 150 and 50 us, or as
 *                            much longer as the kernel makes them. Prints their off-CPU times and the number of naps.
 *   timed syncs FILE MS      Calls save(), which syncs a write, and nap() in turn. Prints their times.
 *   timed flood ADDRESS MS   Sends bundles of datagrams to the sink there, whose softirq has to split them.
 *   timed drip ADDRESS MS    The same, but with 40 us between the bundles, so that they leave the sink's CPU some time.
 *   timed spin MS            Makes no system call.
 *   timed sink MS            Holds that port, and reads nothing.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/udp.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))
#define NS_PER_MS 1000000LL
#define SPIKES 10
#define SPIKE_SEGMENTS 64
#define SPIKE_RECEIVERS 40
#define SIZE 64
#define MAX_NAPPERS 64
#define DISCARD_PORT 9
#define DRIP_PAUSE_NS 40000

static atomic_llong end;
static atomic_llong sent;

static long long read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * NS_PER_MS + time.tv_nsec;
}

static long long now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

/* It rises only while the thread is off the CPU. */
static long long off_cpu_clock(void)
{
    return now() - read_clock(CLOCK_THREAD_CPUTIME_ID);
}

static pthread_t start(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, argument))
        errx(1, "cannot start a thread");
    return thread;
}

static int bound_socket(struct sockaddr_in *address, bool shares_port)
{
    int link = socket(AF_INET, SOCK_DGRAM, 0);
    socklen_t size = sizeof(*address);
    if (setsockopt(link, SOL_SOCKET, SO_REUSEADDR, &(int){shares_port}, sizeof(int)) ||
        bind(link, (struct sockaddr *)address, size) || getsockname(link, (struct sockaddr *)address, &size))
        err(1, "loopback socket");
    return link;
}

static int socket_to_itself(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int link = bound_socket(&address, false);
    if (connect(link, (struct sockaddr *)&address, sizeof(address)))
        err(1, "connect");
    return link;
}

/* The softirq splits a broadcast on loopback into its segments once for each receiver. */
static int socket_to_many(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr("127.255.255.255")};
    for (int i = 0; i < SPIKE_RECEIVERS; i++)
        bound_socket(&address, true);
    int link = socket(AF_INET, SOCK_DGRAM, 0);
    if (setsockopt(link, SOL_SOCKET, SO_BROADCAST, &(int){1}, sizeof(int)) ||
        setsockopt(link, IPPROTO_UDP, UDP_SEGMENT, &(int){SIZE}, sizeof(int)) ||
        connect(link, (struct sockaddr *)&address, sizeof(address)))
        err(1, "broadcast socket");
    return link;
}

static OWN_FRAME void send_cheap(int link)
{
    char message[SIZE] = {0};
    if (send(link, message, sizeof(message), 0) < 0 || recv(link, message, sizeof(message), MSG_DONTWAIT) == 0)
        err(1, "send");
}

static OWN_FRAME void send_slow(int link)
{
    static const char message[SIZE * SPIKE_SEGMENTS];
    long long before = now();
    if (send(link, message, sizeof(message), 0) < 0)
        err(1, "broadcast");
    printf("%lld %lld\n", before, now() - before);
}

static void spikes(long long count)
{
    int cheap = socket_to_itself();
    int slow = socket_to_many();
    for (int spike = 0; spike < SPIKES; spike++) {
        for (long long i = 0; i < count / SPIKES; i++)
            send_cheap(cheap);
        send_slow(slow);
    }
}

static void stay_on_this_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof(one), &one))
        err(1, "affinity");
}

static OWN_FRAME void *spin(void *unused)
{
    while (now() < end)
        continue;
    return unused;
}

static void spin_for(long long ns)
{
    end = now() + ns;
    spin(NULL);
}

static OWN_FRAME void nap(long long ns)
{
    nanosleep(&(struct timespec){ns / (1000 * NS_PER_MS), ns % (1000 * NS_PER_MS)}, NULL);
}

static void *spin_and_nap(void *length)
{
    spin(NULL);
    nap(*(long long *)length);
    char figures[128] = "";
    FILE *file = fopen("/proc/thread-self/schedstat", "re");
    if (file && fgets(figures, sizeof(figures), file))
        *strrchr(figures, ' ') = '\0';
    if (file)
        fclose(file);
    printf("%d %s %lld\n", gettid(), *figures ? figures : "0 0", *(long long *)length);
    return NULL;
}

static void waits(long long ns)
{
    stay_on_this_cpu();
    end = now() + ns;
    pthread_t measured = start(spin_and_nap, &ns);
    spin(NULL);
    pthread_join(measured, NULL);
}

static void *echo(void *ends)
{
    for (char token; read(((int *)ends)[0], &token, 1) == 1 && write(((int *)ends)[1], &token, 1) == 1;)
        continue;
    return NULL;
}

static void switches(long long ns)
{
    stay_on_this_cpu();
    int there[2];
    int back[2];
    if (pipe(there) || pipe(back))
        err(1, "pipe");
    int ends[] = {there[0], back[1]};
    pthread_t peer = start(echo, ends);
    long long count = 0;
    char token = 0;
    for (end = now() + ns; now() < end && write(there[1], &token, 1) == 1 && read(back[0], &token, 1) == 1;)
        count += 2;
    close(there[1]);
    pthread_join(peer, NULL);
    printf("%lld\n", count);
}

static void *send_now_and_then(void *link)
{
    for (; !end || now() < end; sent++) {
        nap(100 * NS_PER_MS);
        send_cheap(*(int *)link);
    }
    return NULL;
}

static void crowd(size_t count, long long ns)
{
    int link = socket_to_itself();
    pthread_t *threads = calloc(count, sizeof(*threads));
    if (!threads)
        err(1, "calloc");
    for (size_t i = 0; i < count; i++)
        threads[i] = start(send_now_and_then, &link);
    end = now() + ns;
    puts("ready");
    fflush(stdout);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    printf("%lld\n", (long long)sent);
}

static atomic_llong long_naps_ns;
static atomic_llong short_naps_ns;

static OWN_FRAME void nap_long(void)
{
    long long before = off_cpu_clock();
    nap(150000);
    long_naps_ns += off_cpu_clock() - before;
}

static OWN_FRAME void nap_short(void)
{
    long long before = off_cpu_clock();
    nap(50000);
    short_naps_ns += off_cpu_clock() - before;
}

static void *nap_in_turn(void *unused)
{
    prctl(PR_SET_TIMERSLACK, 1);
    for (; now() < end; sent += 2) {
        nap_long();
        nap_short();
    }
    return unused;
}

static void naps(size_t count, long long ns)
{
    pthread_t threads[MAX_NAPPERS];
    end = now() + ns;
    for (size_t i = 0; i < count; i++)
        threads[i] = start(nap_in_turn, NULL);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%lld %lld %lld\n", (long long)long_naps_ns, (long long)short_naps_ns, (long long)sent);
}

static OWN_FRAME void save(int file)
{
    static const char block[4096];
    if (write(file, block, sizeof(block)) < 0 || fsync(file))
        err(1, "save");
}

static void syncs(const char *path, long long ns)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    long long saves_ns = 0;
    long long naps_ns = 0;
    for (end = now() + ns; now() < end;) {
        long long before = now();
        save(file);
        long long between = now();
        nap(NS_PER_MS);
        saves_ns += between - before;
        naps_ns += now() - between;
    }
    unlink(path);
    printf("%lld %lld\n", saves_ns, naps_ns);
}

static void flood(const char *host, long long pause_ns, long long ns)
{
    const struct sockaddr_in address = {AF_INET, htons(DISCARD_PORT), {inet_addr(host)}, {0}};
    static const char message[SIZE * SPIKE_SEGMENTS];
    int link = socket(AF_INET, SOCK_DGRAM, 0);
    if (setsockopt(link, IPPROTO_UDP, UDP_SEGMENT, &(int){SIZE}, sizeof(int)))
        err(1, "flooding socket");
    for (end = now() + ns; now() < end;) {
        sendto(link, message, sizeof(message), 0, (const struct sockaddr *)&address, sizeof(address));
        for (long long next = now() + pause_ns; pause_ns && now() < next;)
            continue;
    }
}

static void sink(long long ns)
{
    bound_socket(&(struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(DISCARD_PORT)}, false);
    nap(ns);
}

int main(int argc, char **argv)
{
    const char *mode = argc >= 3 ? argv[1] : "";
    long long number = argc >= 3 ? strtoll(argv[argc - 1], NULL, 10) : 0;
    if (strcmp(mode, "spikes") == 0)
        spikes(number);
    else if (strcmp(mode, "waits") == 0)
        waits(number * NS_PER_MS);
    else if (strcmp(mode, "switches") == 0)
        switches(number * NS_PER_MS);
    else if (strcmp(mode, "crowd") == 0 && argc == 4)
        crowd(strtoul(argv[2], NULL, 10), number * NS_PER_MS);
    else if (strcmp(mode, "naps") == 0 && argc == 4 && strtoul(argv[2], NULL, 10) <= MAX_NAPPERS)
        naps(strtoul(argv[2], NULL, 10), number * NS_PER_MS);
    else if (strcmp(mode, "syncs") == 0 && argc == 4)
        syncs(argv[2], number * NS_PER_MS);
    else if (strcmp(mode, "flood") == 0 && argc == 4)
        flood(argv[2], 0, number * NS_PER_MS);
    else if (strcmp(mode, "drip") == 0 && argc == 4)
        flood(argv[2], DRIP_PAUSE_NS, number * NS_PER_MS);
    else if (strcmp(mode, "spin") == 0)
        spin_for(number * NS_PER_MS);
    else if (strcmp(mode, "sink") == 0)
        sink(number * NS_PER_MS);
    else
        errx(2, "usage: timed MODE [ARGUMENT] NUMBER");
    return 0;
}
