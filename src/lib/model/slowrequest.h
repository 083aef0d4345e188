/* One slow request or upstream call. The kernel's program includes this too, and so it has no includes. */
#pragma once

/* The file tells where a request's time went from this length on, since its sums cover 8.4 ms. */
#define SHORTEST_INCIDENT_NS 10000000
/* Of the three parts below: about a microsecond */
#define REQUEST_UNIT_BITS 10

/* Files store these numbers. */
enum slow_request_flag {
    REQUEST_HAD_ITS_THREAD = 1 << 0, /* one thread read and answered it, and read no other in between */
    REQUEST_IS_UNUSUAL = 1 << 1,     /* its connection has had quick answers, and is mostly not waiting */
    REQUEST_IS_OPEN = 1 << 2,        /* the recording ended first */
    REQUEST_WAS_DROPPED = 1 << 3,    /* its connection was closed first */
};

/*
 * A thread takes a turn when it answers, or goes to sleep in its event loop or its pool. Between the reader's next turn
 * and the writer's last, no thread is known to work for the request.
 */
struct slow_request {
    unsigned long long start;
    unsigned long long ns;
    unsigned queued;  /* until it was read */
    unsigned held;    /* from then to the reader's next turn */
    unsigned resumed; /* from the writer's last turn to the answer, if that turn came after the read */
    unsigned flags;
    int reader; /* of an upstream call, its sender */
    int writer; /* 0 if no thread was */
};

/* For most of its time, no thread is known to have worked for it. */
static inline int request_was_parked(const struct slow_request *request)
{
    return ((unsigned long long)request->queued + request->held + request->resumed) << REQUEST_UNIT_BITS <
           request->ns / 2;
}
