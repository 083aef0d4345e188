/*
 * A source reads intervals out of one sort of recording. The two passes do what every recording needs: they decode
 * records, track threads and follow the clock's samples. Each event then goes to the source, which keeps its own state
 * in the pass's `state` and sends its spans through the pass.
 */
#pragma once

#include "base/messages.h"
#include "decode/event.h"
#include "model/source.h"

struct first_pass;
struct second_pass;

/* What a recording can hold, known from its events alone. */
struct contents {
    bool has_intervals;
    bool has_estimates; /* of softirq time, from the clock's samples */
    bool has_hardirqs;
    bool has_locks;
    bool has_counted_locks; /* the kernel summed them by stack */
    bool has_wait_stacks;
    bool lacks_switches; /* it has waits without context switches, so hotspot needs made-up ones */
};

/* The pass allocates a zeroed state of that size before `init`. An int is 0 or -ENOMEM. */
struct source {
    struct {
        size_t state_size;
        /* Also sets the pass's `contents`. */
        void (*init)(struct first_pass *pass, const struct offcpu_recording *recording);
        void (*deinit)(struct first_pass *pass);
        int (*take)(struct first_pass *pass, struct event *event);
        /* Completes the rows, sends the last spans, and adds the warnings. */
        int (*finish)(struct first_pass *pass);
        /* Adds what the source knows to what the pass has filled in. */
        void (*cover)(const struct first_pass *pass, struct coverage *coverage);
    } first;

    struct {
        size_t state_size;
        void (*init)(struct second_pass *pass);
        void (*deinit)(struct second_pass *pass);
        int (*take)(struct second_pass *pass, struct event *event);
        void (*finish)(struct second_pass *pass);
        void (*note_borrowed_stacks)(const struct second_pass *pass, struct messages *messages);
        uint64_t (*lag_ns)(const struct second_pass *pass);
    } second;
};

/* The kernel's tracepoints, from perf or ftrace: pairs entries with exits, and scales what was thinned. */
extern const struct source tracepoint_source;
/* The sums and intervals of our BPF collector. */
extern const struct source collector_source;
