/* What one method makes of the softirq time that was not measured. */
#pragma once

#include "decode/context.h"
#include "scale/plan.h"
#include "scale/sampledthreads.h"

/* The kernel's vectors, HI_OR_TASKLET, and then the loop that calls their handlers. */
#define OTHER_VECTOR 11
#define VECTOR_SLOTS 12

/* One sample costs about a microsecond, which is over 5% of this. */
#define SHORT_SOFTIRQ_NS 20000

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
    FLAW_EXTRAPOLATED = 1 << 15, /* to threads that were too short for their share of samples */
};

#define FATAL_FLAWS                                                                                                    \
    (FLAW_OUT_OF_STEP | FLAW_EXCEEDS_RUN_TIME | FLAW_MOSTLY_UNSEEN | FLAW_NO_SYMBOLS | FLAW_NO_EVIDENCE |              \
     FLAW_ONLY_COUNTED)
#define UNDERCOUNTS (FLAW_SHORT_THREADS | FLAW_OPEN_PERIOD | FLAW_THROTTLED)

/* A sample, with the time and the count that it stands for. */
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

/* Adds a draw with the event's stack and place, and no figures. Returns NULL when out of memory. */
struct draw *estimate_add_draw(struct estimate *estimate, const struct event *event, struct sampled_thread *thread,
                               unsigned vector);
struct draw *estimate_at(const struct estimate *estimate, size_t index);

/* Over the kernel's vectors, which every method sees. */
double estimate_total_ns(const struct estimate *estimate);
double estimate_error_ns(const struct estimate *estimate);

/* Widens the bounds by time that may have been missed, as a share of the time that was seen. */
void estimate_widen(struct estimate *estimate, double missed_share);

/* Sets FLAW_EXCEEDS_RUN_TIME if threads or CPUs are charged more than they ran, beyond the sampling error. */
int estimate_check_run_time(struct estimate *estimate, struct sampled_threads *threads);
