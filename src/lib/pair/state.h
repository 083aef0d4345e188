/* What the pairer knows of a thread and of a CPU. Only for this folder. */
#pragma once

#include "pair/pairer.h"

/* Running sums of a thread's finished intervals. What they gain during a wait belongs to those nested in it. */
struct claims {
    uint64_t on_cpu_ns; /* by interrupts and by spinning */
    uint64_t slept_ns;
    uint64_t meant_to_sleep_ns;
};

struct thread_waits {
    struct array open; /* the outermost first */
    struct claims claims;
};

struct pair_thread {
    uint64_t key;
    uint64_t last_time;
    struct array open; /* interrupts, the outermost first */
    struct calibration_run calibration;

    struct thread_waits waits;
};

struct cpu {
    uint64_t key;
    struct pair_thread *last_interrupted;
    struct pair_thread *last_spinner;
    bool has_ended_a_wait;
};

static inline bool has_loss_since(const struct pairer *pairer, const struct event *entry)
{
    return thread_has_loss_since(pairer->tracker, entry->thread, entry->place.cpu, entry->ordinal);
}
