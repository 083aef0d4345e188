/*
 * A paced client that prints what it measured.
 *
 *   client [OPTION...] redis|http|postgres ADDRESS PORT REQUEST...
 *
 * Each connection sends the REQUESTs in turn: commands, paths or queries. It leaves out a turn that comes while it
 * waits for a reply.
 *
 *   --connections N   1 by default
 *   --every MS        the time between the turns of one connection
 *   --for MS          how long to go on. Without it, each connection sends each REQUEST once.
 *   --reconnect       opens a connection for each request
 *   --pipeline        sends without waiting for replies
 *   --filler          uses every other turn for bytes that get no answer
 *   --stop            stops itself once it has connected, until SIGCONT
 *
 * It prints one line of JSON: the `port`, the number of `requests`, and in `slow` each one over 10 ms. A request is a
 * round trip. TCP's handshake is none, and PostgreSQL's start-up message is one. `start_ns` is on CLOCK_MONOTONIC,
 * just before the send, and `ns` ends when the kernel received the reply's first byte. The request left at some time
 * within `send_ns`, the length of that call.
 */
#include "../holdup/holdup.h"
#include "client.h"

#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_CONNECTIONS 64
#define NS_PER_S (1000 * NS_PER_MS)
/* After this, the server is taken to hang. */
#define PATIENCE_S 30

struct plan {
    int connections;
    long long every_ns;
    long long for_ns;
    int reconnects;
    int pipelines;
    int has_filler;
    int stops;
    const struct protocol *protocol;
    const char *host;
    const char *port;
    char **requests;
    int request_count;
};

struct caller {
    struct connection connection;
    long long due_ns;
    long long asked;
    bool owes_filler;
};

static struct plan read_plan(int argc, char **argv)
{
    struct plan plan = {.connections = 1, .every_ns = NS_PER_MS};
    const struct option options[] = {
        {"connections", required_argument, NULL, 'c'}, {"every", required_argument, NULL, 'e'},
        {"for", required_argument, NULL, 'f'},         {"reconnect", no_argument, &plan.reconnects, 1},
        {"pipeline", no_argument, &plan.pipelines, 1}, {"filler", no_argument, &plan.has_filler, 1},
        {"stop", no_argument, &plan.stops, 1},         {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'c')
            plan.connections = (int)strtol(optarg, NULL, 10);
        else if (option == 'e')
            plan.every_ns = strtoll(optarg, NULL, 10) * NS_PER_MS;
        else if (option == 'f')
            plan.for_ns = strtoll(optarg, NULL, 10) * NS_PER_MS;
        else if (option)
            exit(2);
    }
    if (argc - optind < 4 || plan.connections < 1 || plan.connections > MAX_CONNECTIONS || plan.every_ns <= 0)
        errx(2, "usage: client [OPTION...] PROTOCOL ADDRESS PORT REQUEST...");
    plan.protocol = protocol_named(argv[optind]);
    plan.host = argv[optind + 1];
    plan.port = argv[optind + 2];
    plan.requests = argv + optind + 3;
    plan.request_count = argc - optind - 3;
    return plan;
}

static void take_turn(const struct plan *plan, struct caller *caller)
{
    struct connection *connection = &caller->connection;
    if (connection_is_waiting(connection) && !plan->pipelines)
        return;
    if (connection->socket < 0)
        connection_open(connection, plan->host, plan->port);
    if (caller->owes_filler)
        connection_send_filler(connection);
    else
        connection_ask(connection, plan->protocol->request(plan->requests[caller->asked++ % plan->request_count]));
    caller->owes_filler = plan->has_filler && !caller->owes_filler;
}

/* Returns when it next needs attention without any input, or LLONG_MAX. */
static long long advance(const struct plan *plan, struct caller *caller, long long end_ns)
{
    long long time = now();
    if (plan->for_ns ? time >= end_ns : caller->asked == plan->request_count)
        return LLONG_MAX;
    if (caller->due_ns <= time) {
        take_turn(plan, caller);
        caller->due_ns += ((time - caller->due_ns) / plan->every_ns + 1) * plan->every_ns;
    }
    return plan->for_ns && end_ns < caller->due_ns ? end_ns : caller->due_ns;
}

static void receive_until(const struct plan *plan, struct caller *callers, long long time)
{
    struct pollfd sockets[MAX_CONNECTIONS];
    for (int i = 0; i < plan->connections; i++)
        sockets[i] = (struct pollfd){callers[i].connection.socket, POLLIN, 0};
    long long ns = time - now();
    const struct timespec timeout = ns > 0 ? (struct timespec){ns / NS_PER_S, ns % NS_PER_S} : (struct timespec){0};
    ppoll(sockets, plan->connections, &timeout, NULL);

    for (int i = 0; i < plan->connections; i++) {
        struct connection *connection = &callers[i].connection;
        if (!sockets[i].revents)
            continue;
        connection_receive(connection);
        if (plan->reconnects && !connection_is_waiting(connection))
            connection_close(connection);
    }
}

static void call(const struct plan *plan, struct caller *callers)
{
    long long start_ns = now();
    for (int i = 0; i < plan->connections; i++)
        callers[i].due_ns = start_ns + i * plan->every_ns / plan->connections;
    for (;;) {
        long long next_ns = LLONG_MAX;
        bool is_waiting = false;
        for (int i = 0; i < plan->connections; i++) {
            long long due_ns = advance(plan, &callers[i], start_ns + plan->for_ns);
            next_ns = due_ns < next_ns ? due_ns : next_ns;
            is_waiting |= connection_is_waiting(&callers[i].connection);
        }
        if (next_ns == LLONG_MAX && !is_waiting)
            return;
        receive_until(plan, callers, next_ns);
    }
}

int main(int argc, char **argv)
{
    static struct caller callers[MAX_CONNECTIONS];
    const struct plan plan = read_plan(argc, argv);
    alarm(plan.for_ns / NS_PER_S + PATIENCE_S);
    for (int i = 0; i < plan.connections; i++) {
        callers[i].connection.socket = -1;
        callers[i].connection.protocol = plan.protocol;
        if (!plan.reconnects)
            connection_open(&callers[i].connection, plan.host, plan.port);
    }
    if (plan.stops)
        raise(SIGSTOP);
    call(&plan, callers);
    truth_print(plan.port);
    return 0;
}
