/* What one thread did during an incident, and how a stretch of its time splits among the causes. */
#pragma once

#include "base/periods.h"
#include "model/source.h"

enum doing_type {
    DOING_WAIT,
    DOING_ON_CPU, /* with the next three inside it */
    DOING_INTERRUPT,
    DOING_RECLAIM,
    DOING_TICK,          /* its `ns` is only a weight; with a row, it fell into that interrupt */
    DOING_BEHIND_NET_RX, /* inside a wait for a CPU */
};

/* What a tick's kernel stack shows */
enum __attribute__((packed)) tick_work {
    TICK_IN_OTHER_WORK,
    TICK_IN_NETFILTER,
    TICK_IN_MAJOR_FAULT,
    TICK_IN_RECLAIM,
};

/* Its time lies somewhere in its period. */
struct doing {
    struct period period;
    uint64_t ns;
    uint64_t own_ns; /* of a softirq */
    const struct thread *thread;
    const struct offcpu_row *row;
    struct blame blame;
    offcpu_stack stack;
    uint32_t cpu;
    uint8_t type;
    uint8_t activity;
    uint8_t call;
    bool is_exact; /* its time is spread evenly */
    enum tick_work work;

    /* Of all the requests that waited for it */
    enum cause cause;
    uint64_t charged_ns;
};

struct doing doing_of(const struct span *span, enum doing_type type);

/* A part of a request's time */
struct cause_share {
    enum cause cause;
    struct doing *doing;      /* or NULL */
    const struct culprit *by; /* without a doing */
    uint64_t start;
    uint64_t ns;
    bool is_estimated;
};

/* What the recording says of the clock */
struct clock_facts {
    double ns_per_weight; /* 0 unless a lack of ticks means that the CPU stood still */
    uint64_t largest_weight;
    bool is_maskable;
    bool has_measured_interrupts; /* else only the ticks tell of them */
};

/* A zeroed one is empty. */
struct cause_shares {
    struct array items;
    bool out_of_memory;
};

void cause_shares_add(struct cause_shares *shares, struct cause_share share);

/* These take a sorted array of doings. The shares that they add come to exactly `to - from`. */
void doings_split(const struct array *doings, uint64_t from, uint64_t to, const struct clock_facts *clock,
                  struct cause_shares *shares);
/* For a time in which the thread did not work for the request: only what halts its whole process explains that. */
void doings_split_halts(const struct array *doings, uint64_t from, uint64_t to, struct cause_shares *shares);

/* The end of its latest sleep in an event loop or a pool between these times, or else `from`. */
uint64_t doings_last_rest(const struct array *doings, uint64_t from, uint64_t to);
