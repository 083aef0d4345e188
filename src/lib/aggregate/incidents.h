/* The incidents, each with its parts. */
#pragma once

#include "aggregate/blame.h"

/* The time of one stack in an incident. Those of one incident stand together. */
struct incident_weight {
    const struct incident *incident;
    enum cause cause;
    const struct thread *thread;
    struct blamed by;
    const char *functions;
    const char *innermost;
    const char *path;
    uint64_t ns;
    bool is_estimated;
};

/* The time of one cause and one culprit. Each text is NULL if it is unknown. */
struct incident_part {
    enum cause cause;
    enum offcpu_method method;
    uint64_t ns;
    const struct thread *thread; /* that spent it */
    struct blamed by;
    const char *stack; /* outermost first: the costliest, or what most of the running time's have in common */
    const char *line;  /* the few functions that say most, innermost first */

    const char
        *function;      /* the innermost of the program, or the one that it called, that nearly all the time is under */
    const char *caller; /* of that */
    const char *callee; /* a function further in that most of the time is under */
};

struct listed_incident {
    const struct incident *incident;
    size_t number;      /* its rank in the whole recording, from 1 */
    struct array parts; /* the largest first */
};

/* A zeroed one is empty. */
struct incident_list {
    struct array items;   /* the worst first */
    struct array windows; /* likewise listed, without a number */
    struct texts texts;
};

/* These return false when out of memory. The array is of struct incident_weight. */
bool incident_weights_add(struct array *weights, const struct span *span);
/* Takes those that overlap the query's range of time and pass its threads. With an `only` above 0, just that one. */
bool incident_list_fill(struct incident_list *list, const struct array *weights, const struct offcpu_query *query,
                        size_t only);
void incident_list_deinit(struct incident_list *list);

static inline double incident_share(const struct listed_incident *listed, uint64_t ns)
{
    return (double)ns / (double)incident_ns(listed->incident);
}

uint64_t incident_cause_ns(const struct listed_incident *listed, enum cause cause);
/* The largest part of its largest cause */
const struct incident_part *incident_main_part(const struct listed_incident *listed);
/* That of the next cause, or NULL unless it has a good part of the time. */
const struct incident_part *incident_second_part(const struct listed_incident *listed);
