/* One run of the collector, with the user's command if there is one. `record` and `top` share it. */
#pragma once

#include "record/children.h"
#include "record/relay.h"
#include "record/targets.h"
#include "record/transcriber.h"

/* By this much, a start, a cut or an end has to lie ahead when it is set. */
#define LEAD_NS 1000000

/* Set the first five, and zero the rest. */
struct collection {
    const struct request *request;
    struct targets *targets;
    const struct signals *signals;
    struct transcript transcript;
    bool is_live; /* it has cuts, and the command's output goes to standard error */

    struct collector collector;
    struct kernel_symbols functions;
    struct lock_plan locks;
    struct transcriber transcriber;
    struct snapshot snapshot;
    struct workload workload;
    uint64_t clock_offset;  /* of our time namespace, which the kernel's clock lacks */
    uint32_t pid_namespace; /* its inode */
    struct relay *relay;    /* or NULL */
    bool wants_save;        /* SIGUSR2 has come since the caller cleared this */
    bool has_raised_priority;
    bool out_of_memory;
};

/*
 * If BPF cannot be used, this only sets `unavailable`. It prints the error about a lock that does not exist. The
 * collection has to be closed either way, and must not move.
 */
bool collection_open(struct collection *collection, struct failure *unavailable);
/* Unloads the programs, and waits for the command. Returns false if that could not be started. */
bool collection_close(struct collection *collection);

/* Prints the error and returns false on failure. The command waits until collection_release(). */
bool collection_find_targets(struct collection *collection);
/* For the relay behind the transcript: lets it wait for room, and thin the stacks while it is behind. */
bool collection_start_relay(struct collection *collection, struct relay *relay);
/* Says what -J is about to do, and takes what has happened so far. */
void collection_prepare(struct collection *collection);
/* Returns the start, which lies a little ahead. transcribe_totals() has to follow. */
uint64_t collection_start(struct collection *collection);
void collection_release(struct collection *collection);

/* Waits until the next drain is due, a signal comes, or it is `latest`. Returns false when it is time to stop. */
bool collection_wait(struct collection *collection, uint64_t latest);
void collection_drain(struct collection *collection);
void collection_drain_past(struct collection *collection, uint64_t time);
void collection_take_snapshot(struct collection *collection);
/* Transcribes all up to an end, and what is open then. Returns that time. */
uint64_t collection_end(struct collection *collection);

/* On the kernel's clock */
uint64_t collection_now(const struct collection *collection);
void collection_sleep_until(const struct collection *collection, uint64_t time);
/* As with perf, a run without a command ends with the last of its targets. */
bool collection_has_outlived_targets(const struct collection *collection);
