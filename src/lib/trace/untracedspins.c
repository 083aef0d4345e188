#include "trace/untracedspins.h"

#include "decode/context.h"
#include "decode/frames.h"

#include <string.h>

#define MIN_SAMPLES 3
#define MATERIAL_SHARE 0.1
/* The spinning function, or one that it calls to look at the lock's owner. */
#define INNER_FRAMES 2

/* A mutex uses osq_lock too, but inside its traced wait. */
static const char *const functions[UNTRACED_SPIN_COUNT][4] = {
    [SPIN_FOR_RWSEM] = {"rwsem_spin_on_owner", "rwsem_optimistic_spin", "osq_lock"},
    [SPIN_FOR_SPINLOCK] = {"native_queued_spin_lock_slowpath", "__pv_queued_spin_lock_slowpath",
                           "queued_spin_lock_slowpath"},
};

void untraced_spins_sample(struct untraced_spins *spins, const struct pairer *pairer, const struct event *event)
{
    const struct offcpu_record *record = event->record;
    spins->all_samples++;
    if (pairer_is_waiting(pairer, event)) {
        spins->traced_samples++;
        return;
    }
    spins->named_samples += record->kernel_frame_count && *frame_name(record, 0);
    for (size_t depth = 0; depth < record->kernel_frame_count && depth < INNER_FRAMES; depth++) {
        for (size_t spin = 0; spin < UNTRACED_SPIN_COUNT; spin++) {
            /* A spin inside an interrupt is the interrupt's time. */
            if (is_one_of(frame_name(record, depth), functions[spin])) {
                spins->samples[spin] += context_of(record).type == CONTEXT_THREAD;
                return;
            }
        }
    }
}

bool untraced_spins_matter(const struct untraced_spins *spins, enum untraced_spin spin)
{
    return spin < UNTRACED_SPIN_COUNT && spins->samples[spin] >= MIN_SAMPLES &&
           (double)spins->samples[spin] > MATERIAL_SHARE * (double)spins->traced_samples;
}

enum untraced_spin untraced_spin_of(const struct offcpu_row *lock_row)
{
    if (strncmp(lock_row->name, "rwsem", strlen("rwsem")) == 0)
        return SPIN_FOR_RWSEM;
    return strcmp(lock_row->name, "spinlock") == 0 ? SPIN_FOR_SPINLOCK : UNTRACED_SPIN_COUNT;
}

bool untraced_spins_affect(const struct untraced_spins *spins, const struct offcpu_row *lock_row)
{
    return untraced_spins_matter(spins, untraced_spin_of(lock_row));
}
