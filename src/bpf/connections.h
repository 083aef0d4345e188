/* What the kernel's program knows of the targets' TCP connections. */
#pragma once

#include "model/slowrequest.h"

#include <linux/types.h>

#define MAX_CONNECTIONS 65536
#define MAX_PORTS 4096
#define SLOW_REQUESTS_PER_ENTRY 7
/* With it, the histogram's buckets cover 1 ms to 137 s. */
#define LONG_REQUEST_SHIFT 17
#define FEWEST_QUICK_ANSWERS 8

/* A port of the targets, or the other end of a connection that they opened. No client's address gets here. */
struct endpoint_label {
    __u32 address[4]; /* IPv4 is mapped into IPv6; all zeros if unknown */
    __u16 port;
    __u8 is_upstream;
    __u8 shift; /* of the lengths in a sum's histogram */
    __u32 is_list;
} __attribute__((aligned(8)));

enum connection_role {
    ROLE_ACCEPTED,
    ROLE_OPENED,
    ROLE_UNSURE, /* probably opened, but its peer could be a client */
};

struct arrival {
    __u64 time; /* 0 if there is none */
    __u32 end;
    __u8 was_pushed;
    __u8 was_read; /* in part */
};

/* The socket's lock covers every change. */
struct connection {
    __u32 ports; /* both, which tells a socket from an earlier one at its address; 0 before it has them */
    __u16 port;
    __u8 role;
    __u8 quick_answers; /* in a row */
    __u64 known_since;
    __u64 slow_ns; /* of all its answers that were not quick */

    union {
        /* Of the unread bytes. The second stands for all but the oldest. */
        struct arrival arrivals[2];
        struct endpoint_label upstream; /* from its first call on */
    };

    /* Of the request that is being served, or of the upstream call */
    __u64 start; /* 0 if there is none */
    __u64 read_at;
    __u64 reader; /* the latest one's task */
    __s32 reader_tid;
    __u32 consumed;
    __u32 written;
    __u8 is_merged;

    __u8 answers;  /* up to FEWEST_QUICK_ANSWERS; an unknown past counts as one */
    __u8 restarts; /* of its clock, by newer bytes: 1 for one in the handshake, and 2 for any more */
};

/* Keeps the requests that are recorded by themselves to a number in each epoch. */
struct request_budget {
    __u64 epoch;
    __u32 count;
    __u32 shift; /* of the threshold */
    __u64 highest_slow_ns;
};

/* See model/slowrequest.h. */
struct turns {
    __u64 latest; /* 0 for a thread that has neither read nor answered a request */
    /* A long time without one, since a batch of answers can follow it */
    __u64 gap_end;
    __u32 gap; /* in the requests' unit */
} __attribute__((packed, aligned(4)));

static inline __u32 request_units(__u64 ns)
{
    return ns >> REQUEST_UNIT_BITS >> 32 ? ~0U : (__u32)(ns >> REQUEST_UNIT_BITS);
}

static inline __u64 gap_start(const struct turns *turns)
{
    return turns->gap_end - ((__u64)turns->gap << REQUEST_UNIT_BITS);
}

static inline int is_quick_so_far(const struct connection *connection, __u64 start)
{
    return connection->quick_answers >= FEWEST_QUICK_ANSWERS &&
           connection->known_since + 2 * connection->slow_ns <= start;
}

/*
 * Whether its unanswered bytes are likely to need an answer: they are its first, or all before them have had one. In
 * between comes the end of a handshake, which often needs none.
 */
static inline int is_answer_due(const struct connection *connection)
{
    return connection->restarts < 2 && (!connection->answers || connection->answers >= FEWEST_QUICK_ANSWERS);
}

static inline struct endpoint_label label_of(const struct connection *connection)
{
    const struct endpoint_label port = {{0}, connection->port, 0, 0, 0};
    return connection->role == ROLE_ACCEPTED ? port : connection->upstream;
}
