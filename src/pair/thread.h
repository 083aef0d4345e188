/* What the pairer knows of a thread and of a CPU. Only for src/pair. */
#ifndef OFFCPU_PAIR_THREAD_H
#define OFFCPU_PAIR_THREAD_H

#include "pair/pairer.h"

/* Running sums. What they gain during a wait is not that wait's own time. */
struct claims {
    uint64_t on_cpu_ns; /* by interrupts and by spinning */
    uint64_t switched_out_ns;
    uint64_t slept_ns;
    uint64_t meant_to_sleep_ns;
};

struct thread_waits {
    struct array open; /* the outermost first */
    struct claims claims;
    bool is_switched_out;
    uint64_t switched_out_at;
};

struct thread {
    uint64_t key;
    int32_t pid;
    bool serves_interrupts;
    bool has_exited;
    uint64_t last_time;
    uint64_t last_loss; /* an ordinal */

    struct array open;    /* interrupts, the outermost first */
    bool is_switched_out; /* tracked only inside an interrupt */
    uint64_t switched_out_at;
    const struct source *switched_out_by;
    struct twin_run twins;

    struct thread_waits waits;
};

struct cpu {
    uint64_t key;
    uint64_t last_loss; /* an ordinal */
    struct thread *last_interrupted;
    struct thread *last_spinner;
    bool has_ended_a_wait;
};

/* A LOST record comes before the next record that fits into the same ring, which is a CPU's or a thread's. */
static inline bool has_loss_since(const struct pairer *pairer, const struct thread *thread, const struct step *entry)
{
    if (pairer->last_loss <= entry->ordinal)
        return false;
    const struct cpu *cpu = table_find(&pairer->cpus, &(uint64_t){entry->place.cpu});
    return pairer->last_loss_on_unknown_cpu > entry->ordinal || thread->last_loss > entry->ordinal ||
           (cpu && cpu->last_loss > entry->ordinal);
}

static inline bool is_ordinary(const struct thread *thread, const struct step *step)
{
    return step->place.tid > 0 && !(thread && (thread->serves_interrupts || thread->has_exited));
}

#endif
