/* One source's answer to how much softirq time was not measured. */
#ifndef OFFCPU_SCALE_ESTIMATE_H
#define OFFCPU_SCALE_ESTIMATE_H

#include "decode/context.h"
#include "scale/plan.h"
#include "scale/sampledthreads.h"

/* The kernel's vectors, then the loop that calls their handlers. */
#define OTHER_VECTOR 10
#define VECTOR_SLOTS 11

enum flaw {
    FLAW_OUT_OF_STEP = 1 << 0,
    FLAW_EXCEEDS_RUN_TIME = 1 << 1,
    FLAW_STACK_ON_ENTRY = 1 << 2,
    FLAW_SHORT_THREADS = 1 << 3,
    FLAW_MOSTLY_UNSEEN = 1 << 4, /* with FLAW_SHORT_THREADS */
    FLAW_STALLS = 1 << 5,
    FLAW_SAMPLE_COST = 1 << 6,
    FLAW_INTERPOLATED = 1 << 7,
    FLAW_OPEN_PERIOD = 1 << 8,
    FLAW_NO_SYMBOLS = 1 << 9,
    FLAW_NO_EVIDENCE = 1 << 10,
    FLAW_THROTTLED = 1 << 11,
    FLAW_GUESSED_RUN_TIME = 1 << 12,
    FLAW_DISAGREES = 1 << 13,
    FLAW_ONLY_COUNTED = 1 << 14,
};

struct draw {
    struct planned_span planned; /* without its row, and its figures not yet rounded */
    struct sampled_thread *thread;
    unsigned vector;
    double ns;
    double count;
};

struct vector_estimate {
    bool lacks_time;
    double total_ns;
    double error_ns;
    double count;
};

struct estimate {
    struct array draws;
    struct vector_estimate vectors[VECTOR_SLOTS];
    unsigned flaws;
};

void estimate_deinit(struct estimate *estimate);

/* Adds a proposal with the step's stack and place, and no figures. Returns NULL when out of memory. */
struct draw *estimate_propose(struct estimate *estimate, const struct event *event, struct sampled_thread *thread,
                              unsigned vector);
struct draw *estimate_at(const struct estimate *estimate, size_t index);

/* Over the kernel's vectors, which every source sees. */
double estimate_total_ns(const struct estimate *estimate);
double estimate_error_ns(const struct estimate *estimate);

/* For what a source may have missed, as a share of what it saw, and too little for a flaw. */
void estimate_widen(struct estimate *estimate, double missed_share);

/* Sets FLAW_EXCEEDS_RUN_TIME if threads or CPUs are charged more than they ran, beyond the sampling error. */
int estimate_check_run_time(struct estimate *estimate, struct sampled_threads *threads);

#endif
