/*
 * An HTTP server whose threads take requests from one epoll, and need one mutex for each.
 *
 *   threaded [--threads N] [--accept-delay MS] [--archive FILE] PORT
 *
 *   GET /archive   reads pages of FILE at random for 60 ms, through a mapping
 *   SIGUSR1        rebuild_index() holds the mutex for 60 ms
 *   SIGUSR2        listens on the next port too
 */
#include "holdup/holdup.h"

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#define STALL_NS (60 * NS_PER_MS)
/* Marks a listener's descriptor in the data of an event. */
#define LISTENER (1ULL << 32)

static pthread_mutex_t index_mutex = PTHREAD_MUTEX_INITIALIZER;
static int events;
static long long accept_delay_ns;
static const volatile char *archive;
static size_t archive_size;

static void watch(int operation, uint64_t source)
{
    struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.u64 = source}};
    if (epoll_ctl(events, operation, (int)source, &event))
        err(1, "epoll");
}

static void listen_on(int port)
{
    const struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (const struct sockaddr *)&address, sizeof(address)) || listen(listener, SOMAXCONN))
        err(1, "listen");
    watch(EPOLL_CTL_ADD, LISTENER | listener);
}

static void map_archive(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    archive_size = lseek(file, 0, SEEK_END);
    void *pages = mmap(NULL, archive_size, PROT_READ, MAP_SHARED, file, 0);
    if (pages == MAP_FAILED || madvise(pages, archive_size, MADV_RANDOM))
        err(1, "%s", path);
    archive = pages;
    close(file);
}

static OWN_FRAME void search_archive(void)
{
    for (long long end = now() + STALL_NS; now() < end;)
        (void)archive[random() % archive_size];
}

static OWN_FRAME void look_up(void)
{
    pthread_mutex_lock(&index_mutex);
    pthread_mutex_unlock(&index_mutex);
}

static OWN_FRAME void rebuild_index(void)
{
    pthread_mutex_lock(&index_mutex);
    spin(STALL_NS);
    pthread_mutex_unlock(&index_mutex);
}

/* Takes each read for one request. False at the connection's end. */
static OWN_FRAME bool answer(int link)
{
    static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";
    char request[1024] = "";
    if (read(link, request, sizeof(request) - 1) <= 0)
        return false;
    if (archive && strstr(request, "GET /archive "))
        search_archive();
    look_up();
    return send(link, reply, strlen(reply), MSG_NOSIGNAL) > 0;
}

static OWN_FRAME void admit(int listener)
{
    if (accept_delay_ns)
        nap(accept_delay_ns);
    watch(EPOLL_CTL_ADD, accept(listener, NULL, NULL));
}

static void *serve(void *unused)
{
    set_name("handler");
    for (;;) {
        struct epoll_event event;
        if (epoll_wait(events, &event, 1, -1) != 1)
            continue;
        int link = (int)event.data.u64;
        if (event.data.u64 & LISTENER) {
            admit(link);
        } else if (!answer(link)) {
            close(link);
            continue;
        }
        watch(EPOLL_CTL_MOD, event.data.u64);
    }
    return unused;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"threads", required_argument, NULL, 't'},
                                            {"accept-delay", required_argument, NULL, 'd'},
                                            {"archive", required_argument, NULL, 'a'},
                                            {0}};
    long threads = 8;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 't')
            threads = strtol(optarg, NULL, 10);
        else if (option == 'd')
            accept_delay_ns = strtoll(optarg, NULL, 10) * NS_PER_MS;
        else if (option == 'a')
            map_archive(optarg);
        else
            return 2;
    }
    if (optind != argc - 1)
        errx(2, "usage: threaded [OPTION...] PORT");
    int port = (int)strtol(argv[optind], NULL, 10);

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGUSR2);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    events = epoll_create1(0);
    listen_on(port);
    for (long i = 0; i < threads; i++)
        start(serve, NULL);
    for (int number; sigwait(&signals, &number) == 0;) {
        if (number == SIGUSR1)
            rebuild_index();
        else
            listen_on(++port);
    }
    return 1;
}
