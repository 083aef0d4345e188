/* What the parts of the client share. main.c says how to use it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MAX_MESSAGE 4096
/* So many requests of one connection can be unanswered. */
#define MAX_PENDING 4096

struct message {
    char bytes[MAX_MESSAGE];
    size_t size;
};

struct protocol {
    const char *name;
    /* The first request of each connection. NULL if there is none. */
    struct message (*greeting)(void);
    struct message (*request)(const char *text);
    /* Bytes that the server reads, and does not answer. */
    struct message filler;
    /* The size of the first reply, or 0 while it is incomplete. A zero follows the bytes. An error ends the process. */
    size_t (*reply_size)(const char *bytes, size_t size);
};

struct sending {
    long long start_ns;
    long long ns;
};

struct connection {
    int socket;
    const struct protocol *protocol;
    struct sending pending[MAX_PENDING];
    long long sent;
    long long answered;
    char input[MAX_MESSAGE + 1];
    size_t input_size;
    long long first_byte_ns;
};

/* protocols.c */
const struct protocol *protocol_named(const char *name);

/* connection.c */
void connection_open(struct connection *connection, const char *host, const char *port);
void connection_close(struct connection *connection);
void connection_ask(struct connection *connection, struct message request);
void connection_send_filler(const struct connection *connection);
/* Blocks until there are bytes. Drops those that nobody asked for, such as a subscription's. */
void connection_receive(struct connection *connection);
bool connection_is_waiting(const struct connection *connection);

/* truth.c */
void truth_add(struct sending sending, long long first_byte_ns);
void truth_print(const char *port);
