/* The kinds of interval. A new one needs a row here, and its tracepoints in decode/. */
#pragma once

#include "model/activities.h"

/*
 * The columns are those of struct kind. The first rows are in the order of enum offcpu_kind. Later ones have no
 * released constant: OFFCPU_KIND_COUNT never grows.
 */
/* clang-format off */
#define KIND_TABLE(ROW, COMMA) \
    ROW("softirq", "Softirqs", "softirq", "softirq time (ns)", ACTIVITY_SOFTIRQ) COMMA \
    ROW("hardirq", "Hardirqs", "hardirq", "hardirq time (ns)", ACTIVITY_HARDIRQ) COMMA \
    ROW("lock", "Kernel lock waits", "wait", "lock wait (ns)", ACTIVITY_LOCK_SPIN)
/* clang-format on */

struct kind {
    const char *name;
    const char *title;      /* of its table */
    const char *interval;   /* what one of them is called */
    const char *column;     /* in hotspot */
    enum activity activity; /* the part of a thread's wall time that its net time goes to */
};

#define KIND_ONE(...) 1
#define KIND_NAME(name, ...) name
#define KIND_NAMES KIND_TABLE(KIND_NAME, ",")
enum {
    KIND_COUNT = KIND_TABLE(KIND_ONE, +)
};
#define ALL_KINDS ((1U << KIND_COUNT) - 1)

extern const struct kind kind_table[KIND_COUNT];

/* A list of names with commas gives a bit for each kind. */
bool parse_kinds(const char *list, unsigned *kinds);

/* The names of softirqs. NULL if the vector is out of range. */
const char *vector_name(uint64_t vector);
#define NET_RX 3
#define NAMED_VECTORS 10
