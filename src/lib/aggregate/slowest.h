/* The longest intervals of each kind, and the longest waits of each sort that holds a thread up. */
#pragma once

#include "aggregate/blame.h"
#include "aggregate/machine.h"
#include "model/threads.h"
#include "offcpuwaits.h"

struct listed_stall {
    struct offcpu_stall shown;
    enum sleep_call call;
    const char *caller; /* the program's innermost function, or NULL */
    struct blamed by;   /* for the largest part of a wait */
};

/* A zeroed one is empty. */
struct slowest {
    struct array lists[STALL_CLASS_COUNT];
    struct table stacks; /* by the ordinal of a record that has the stack of one of them */
};

void slowest_deinit(struct slowest *slowest);

/* Keeps at most `limit` of the span's class. Returns false when out of memory, as does the last. */
bool slowest_offer(struct slowest *slowest, size_t limit, const struct span *span);
/* For a span that feeds FEEDS_SLOWEST_STACKS. */
void slowest_take_stack(struct slowest *slowest, const struct span *span);
/* For one that feeds FEEDS_SLOWEST_CULPRITS. */
void slowest_take_culprit(struct slowest *slowest, const struct span *span);

/* Appends a struct listed_stall for each of a class, the longest first. */
bool slowest_list(const struct slowest *slowest, size_t stall_class, const struct coverage *coverage,
                  const struct machine *machine, struct array *stalls);
