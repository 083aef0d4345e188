/* Servers on loopback whose sleeps differ only in whether a request is waiting for them. */
#include "holdup.h"

#include <arpa/inet.h>
#include <err.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <unistd.h>

static int request_count;
static long long length_ns;
static sem_t query_came;
static sem_t row_is_free;
static int results[2];
static int alarms;

static bool get_byte(int file)
{
    return read(file, &(char){0}, 1) == 1;
}

static void put_byte(int file)
{
    if (write(file, "", 1) != 1)
        err(1, "write");
}

static OWN_FRAME void free_row(void)
{
    sem_post(&row_is_free);
}

static OWN_FRAME void send_result(void)
{
    put_byte(results[1]);
}

static void *answer_queries(void *unused)
{
    set_name("backend");
    for (int i = 0; i < request_count; i++) {
        sem_wait(&query_came);
        nap(length_ns);
        free_row();
        nap(length_ns);
        send_result();
    }
    return unused;
}

static OWN_FRAME long long wait_for_row(void)
{
    long long before = sleep_clock();
    sem_post(&query_came);
    sem_wait(&row_is_free);
    return sleep_clock() - before;
}

static OWN_FRAME long long poll_for_result(void)
{
    long long before = sleep_clock();
    poll(&(struct pollfd){.fd = results[0], .events = POLLIN}, 1, -1);
    get_byte(results[0]);
    return sleep_clock() - before;
}

/* As PostgreSQL does while it waits for a row */
static OWN_FRAME long long poll_until_alarm(void)
{
    long long before = sleep_clock();
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = length_ns / 1000}, NULL);
    poll(&(struct pollfd){.fd = alarms, .events = POLLIN}, 1, -1);
    struct signalfd_siginfo signal;
    if (read(alarms, &signal, sizeof(signal)) < 0)
        err(1, "signalfd");
    return sleep_clock() - before;
}

/* As an event loop does, which has put the request aside. */
static OWN_FRAME void poll_in_vain(void)
{
    poll(NULL, 0, (int)(length_ns / NS_PER_MS));
}

static void *serve(void *listener)
{
    set_name("server");
    long long before = sleep_clock();
    long long row_ns = 0;
    long long result_ns = 0;
    long long alarm_ns = 0;
    for (int link = accept(*(int *)listener, NULL, NULL); get_byte(link); put_byte(link)) {
        row_ns += wait_for_row();
        result_ns += poll_for_result();
        alarm_ns += poll_until_alarm();
        poll_in_vain();
    }
    print_figure("row_ns", row_ns);
    print_figure("result_ns", result_ns);
    print_figure("alarm_ns", alarm_ns);
    print_figure("idle_ns", sleep_clock() - before - row_ns - result_ns - alarm_ns);
    return NULL;
}

static void *swallow(void *listener)
{
    set_name("sink");
    long long before = sleep_clock();
    for (int link = accept(*(int *)listener, NULL, NULL); get_byte(link);)
        continue;
    print_figure("sink_ns", sleep_clock() - before);
    return NULL;
}

static int connect_to_new(int *listener)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    *listener = socket(AF_INET, SOCK_STREAM, 0);
    int link = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(*listener, (struct sockaddr *)&address, size) || listen(*listener, 1) ||
        getsockname(*listener, (struct sockaddr *)&address, &size) || connect(link, (struct sockaddr *)&address, size))
        err(1, "loopback socket");
    return link;
}

void requests(int count, long long ns)
{
    set_name("client");
    request_count = count;
    length_ns = ns;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGALRM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    alarms = signalfd(-1, &signals, 0);
    if (alarms < 0 || sem_init(&query_came, 0, 0) || sem_init(&row_is_free, 0, 0) || pipe(results))
        err(1, "cannot set up the server");
    int listeners[2];
    int to_server = connect_to_new(&listeners[0]);
    int to_sink = connect_to_new(&listeners[1]);
    pthread_t backend = start(answer_queries, NULL);
    pthread_t server = start(serve, &listeners[0]);
    pthread_t sink = start(swallow, &listeners[1]);
    for (int i = 0; i < count; i++) {
        put_byte(to_sink);
        put_byte(to_server);
        get_byte(to_server);
        nap(ns);
    }
    /* One after the other, because both print. */
    close(to_server);
    pthread_join(server, NULL);
    close(to_sink);
    pthread_join(sink, NULL);
    pthread_join(backend, NULL);
}
