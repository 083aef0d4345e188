/* When each thread lived and ran: the room that its softirq time must fit into. */
#ifndef OFFCPU_SCALE_LIVES_H
#define OFFCPU_SCALE_LIVES_H

#include "decode/step.h"

/* A sample stands for time before it, so its charge begins at the thread's previous one, if that is this recent. */
#define MAX_LOOKBACK_NS 100000000

struct life {
    struct life *older;
    struct offcpu_place first_run; /* its time is 0 unless the thread was born during the recording */
    uint64_t ended_at;             /* 0 while it lives */
    bool has_switched;
    bool is_running;
    uint64_t running_since;
    uint64_t finished_runs_ns;

    /* For the sources of estimates */
    uint64_t last_measured_exit;
    uint64_t last_pair_time;
    uint64_t last_clock_time;
    uint64_t ran_at_last_clock;
    uint64_t clock_samples;
    double clock_cost;
    double charged_ns;
    double charged_squares;
};

struct lives {
    struct table by_thread;
    struct life *newest; /* a thread id can be used again, and its earlier lives stay in this list */
    uint64_t start;
    uint64_t end;
    uint64_t born_count;
    bool has_switch_records;
};

void lives_init(struct lives *lives);
void lives_deinit(struct lives *lives);

/* Returns the life of the step's thread, or NULL when out of memory. */
struct life *lives_follow(struct lives *lives, const struct step *step);

/* The time on a CPU until `now`. Without switch records, it is the time alive. */
uint64_t life_ran_ns(const struct life *life, uint64_t now);
/* Where the charge of a sample at `now` begins. `previous` is the time of the last such sample, or 0. */
uint64_t life_charge_start(const struct life *life, uint64_t previous, uint64_t now);

#endif
