/* Time to be shown under a stack. */
#ifndef OFFCPU_ATTRIBUTE_CHARGE_H
#define OFFCPU_ATTRIBUTE_CHARGE_H

#include "offcpu.h"

/* A stack as hotspot will show it. */
struct label {
    const struct offcpu_row *leaf; /* or NULL */
    offcpu_stack stack;
};

struct interval;

struct charge {
    struct offcpu_place place; /* where it began */
    struct label label;
    uint64_t ns;
    bool delays_thread;
    uint64_t count;              /* the intervals that it stands for; 0 if unknown */
    const struct interval *wait; /* for a lock, during the call that passes the charge */
    double borrowed_worth_ns;    /* if the stack is borrowed, the time that each sampled stack stands for */
};

#endif
