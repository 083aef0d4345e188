/*
 * The load for measuring growth: COUNT datagrams on loopback, each from a thread, a process or a stack of its own.
 *
 *   many threads|processes|stacks COUNT
 */
#include <arpa/inet.h>
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))
#define DEPTH 20

static int link_to_self;

static OWN_FRAME void *send_one(void *unused)
{
    char message[64] = {0};
    send(link_to_self, message, sizeof(message), 0);
    recv(link_to_self, message, sizeof(message), MSG_DONTWAIT);
    return unused;
}

static void descend(int depth, long path);

/* NOLINTBEGIN(misc-no-recursion) */
static OWN_FRAME void left(int depth, long path)
{
    descend(depth, path);
}

static OWN_FRAME void right(int depth, long path)
{
    descend(depth, path);
    __asm__ volatile("nop");
}

static void descend(int depth, long path)
{
    if (depth == 0)
        send_one(NULL);
    else
        (path & 1 ? left : right)(depth - 1, path >> 1);
}
/* NOLINTEND(misc-no-recursion) */

static void from_thread(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, send_one, NULL) || pthread_join(thread, NULL))
        errx(1, "cannot run a thread");
}

static void from_process(void)
{
    pid_t child = fork();
    if (child == 0) {
        send_one(NULL);
        _exit(0);
    }
    if (child < 0 || waitpid(child, NULL, 0) < 0)
        err(1, "cannot run a process");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: many threads|processes|stacks COUNT");
    link_to_self = socket(AF_INET, SOCK_DGRAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    struct sockaddr *any = (struct sockaddr *)&address;
    if (bind(link_to_self, any, size) || getsockname(link_to_self, any, &size) || connect(link_to_self, any, size))
        err(1, "loopback socket");

    for (long i = 0, count = strtol(argv[2], NULL, 10); i < count; i++) {
        if (strcmp(argv[1], "threads") == 0)
            from_thread();
        else if (strcmp(argv[1], "processes") == 0)
            from_process();
        else
            descend(DEPTH, i);
    }
    return 0;
}
