/*
 * Neighbours that are quiet, except for a burst at each SIGUSR1.
 *
 *   bursts spin NAME         Spins for 60 ms, under that name.
 *   bursts packets ADDRESS   Broadcasts bundles of datagrams there.
 *   bursts sinks ADDRESS     Only holds many sockets for them. The softirq splits each bundle once for each socket.
 */
#include "holdup/holdup.h"

#include <arpa/inet.h>
#include <err.h>
#include <netinet/udp.h>
#include <signal.h>
#include <string.h>

#define SPIN_NS (60 * NS_PER_MS)
#define DISCARD_PORT 9
#define SINKS 200
#define SEGMENTS 64
#define SEGMENT_SIZE 64
/* They fit in one poll of a backlog, which nothing preempts. A longer flood would go to ksoftirqd, which shares. */
#define BUNDLES 8

static struct sockaddr_in address_of(const char *host)
{
    return (struct sockaddr_in){AF_INET, htons(DISCARD_PORT), {inet_addr(host)}, {0}};
}

static void open_sinks(struct sockaddr_in address)
{
    for (int i = 0; i < SINKS; i++) {
        int link = socket(AF_INET, SOCK_DGRAM, 0);
        /* Full from the start, so that each burst costs the same. */
        if (setsockopt(link, SOL_SOCKET, SO_RCVBUF, &(int){0}, sizeof(int)) ||
            setsockopt(link, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
            bind(link, (struct sockaddr *)&address, sizeof(address)))
            err(1, "sink");
    }
}

static int open_sender(struct sockaddr_in address)
{
    int link = socket(AF_INET, SOCK_DGRAM, 0);
    if (setsockopt(link, SOL_SOCKET, SO_BROADCAST, &(int){1}, sizeof(int)) ||
        setsockopt(link, IPPROTO_UDP, UDP_SEGMENT, &(int){SEGMENT_SIZE}, sizeof(int)) ||
        connect(link, (struct sockaddr *)&address, sizeof(address)))
        err(1, "sender");
    return link;
}

static void send_bundles(int link)
{
    static const char bundle[SEGMENT_SIZE * SEGMENTS];
    for (int i = 0; i < BUNDLES; i++) {
        if (send(link, bundle, sizeof(bundle), 0) < 0)
            err(1, "send");
    }
}

static void await_signal(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    sigwait(&signals, &(int){0});
}

int main(int argc, char **argv)
{
    const char *mode = argc == 3 ? argv[1] : "";
    if (strcmp(mode, "spin") == 0) {
        set_name(argv[2]);
        for (;;) {
            await_signal();
            spin(SPIN_NS);
        }
    } else if (strcmp(mode, "packets") == 0) {
        for (int link = open_sender(address_of(argv[2]));;) {
            await_signal();
            send_bundles(link);
        }
    } else if (strcmp(mode, "sinks") == 0) {
        open_sinks(address_of(argv[2]));
        await_signal();
    } else {
        errx(2, "usage: bursts MODE ARGUMENT");
    }
    return 0;
}
