#include "trace/untracedspins.h"

#include "base/saturate.h"
#include "decode/context.h"
#include "decode/frames.h"

#include <math.h>
#include <string.h>

#define MIN_SAMPLES 3
#define MATERIAL_SHARE 0.1
/* The spinning function, or one that it calls to look at the lock's owner. */
#define INNER_FRAMES 2
/* Up to the function that was called to take the lock */
#define LOCKING_FRAMES 4

/* A mutex uses osq_lock too, but inside its traced wait. */
static const char *const functions[UNTRACED_SPIN_COUNT][4] = {
    [SPIN_FOR_RWSEM] = {"rwsem_spin_on_owner", "rwsem_optimistic_spin", "osq_lock"},
    [SPIN_FOR_SPINLOCK] = {"native_queued_spin_lock_slowpath", "__pv_queued_spin_lock_slowpath",
                           "queued_spin_lock_slowpath"},
};

static const char *const always_traced[] = {
    "__mutex_lock*",    "mutex_optimistic_spin",     "mutex_spin_on_owner",
    "__ww_mutex_lock*", "queued_read_lock_slowpath", "queued_write_lock_slowpath",
    "rtlock_slowlock*", "rt_mutex_slowlock*",        NULL};

static bool has_frame(const struct offcpu_record *record, size_t frame_count, const char *const *names)
{
    for (size_t depth = 0; depth < record->kernel_frame_count && depth < frame_count; depth++) {
        if (is_one_of(frame_name(record, depth), names))
            return true;
    }
    return false;
}

/* UNTRACED_SPIN_COUNT if it is in neither. */
static enum untraced_spin spin_of(const struct offcpu_record *record)
{
    enum untraced_spin spin = 0;
    while (spin < UNTRACED_SPIN_COUNT && !has_frame(record, INNER_FRAMES, functions[spin]))
        spin++;
    return spin;
}

static void add_sample(struct spin_samples *samples, uint64_t weight)
{
    samples->count++;
    samples->weight += (double)weight;
}

void untraced_spins_sample(struct untraced_spins *spins, const struct event *tick, uint64_t weight, bool is_traced)
{
    const struct offcpu_record *record = tick->record;
    add_sample(&spins->all, weight);
    if (is_traced) {
        spins->traced_weight += (double)weight;
        return;
    }
    spins->named_samples += record->kernel_frame_count && *frame_name(record, 0);
    enum untraced_spin spin = spin_of(record);
    /* A spin inside an interrupt is the interrupt's time. */
    if (spin < UNTRACED_SPIN_COUNT && context_of(tick).type == CONTEXT_THREAD)
        add_sample(&spins->untraced[spin], weight);
}

void untraced_spins_count(struct untraced_spins *spins, const struct event *tick, uint64_t weight)
{
    untraced_spins_sample(spins, tick, weight, has_frame(tick->record, LOCKING_FRAMES, always_traced));
}

void untraced_spins_subtract(struct untraced_spins *spins, const struct lock_totals *traced, double ns_per_weight)
{
    if (ns_per_weight <= 0)
        return;
    spins->traced_weight = (double)traced->net_spin_ns / ns_per_weight;
    struct spin_samples *samples = &spins->untraced[SPIN_FOR_SPINLOCK];
    if (!samples->count)
        return;
    double mean_weight = samples->weight / (double)samples->count;
    double expected = (double)traced->net_spinlock_ns / ns_per_weight / mean_weight;
    /* The count is Poisson-distributed. An excess within three standard deviations is taken for chance. */
    double rest = (double)samples->count > expected + 3 * sqrt(expected) ? (double)samples->count - expected : 0;
    *samples = (struct spin_samples){saturating_round(rest), rest * mean_weight};
}

bool is_in_traced_spin(const struct untraced_spins *spins, const struct offcpu_record *tick)
{
    return has_frame(tick, LOCKING_FRAMES, always_traced) ||
           (spin_of(tick) == SPIN_FOR_SPINLOCK && !untraced_spins_matter(spins, SPIN_FOR_SPINLOCK));
}

bool untraced_spins_matter(const struct untraced_spins *spins, enum untraced_spin spin)
{
    return spin < UNTRACED_SPIN_COUNT && spins->untraced[spin].count >= MIN_SAMPLES &&
           spins->untraced[spin].weight > MATERIAL_SHARE * spins->traced_weight;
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
