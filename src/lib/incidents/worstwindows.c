#include "incidents/worstwindows.h"

#include "base/saturate.h"

#define LEAST_LOSS_NS (WORST_WINDOW_NS / 4)

struct recent_losses {
    struct losses_key {
        const struct thread *thread;
        uint64_t loss;
    } key;
    uint64_t step;
    uint64_t ns[WORST_WINDOW_STEPS];
    struct worst_window worst;
};

static enum loss loss_of(const struct span *span)
{
    if (span->row)
        return !span->sum                          ? LOSS_COUNT
               : span->wait                        ? LOSS_LOCK
               : span->row->kind == OFFCPU_SOFTIRQ ? LOSS_TRAFFIC
                                                   : LOSS_COUNT;
    if (span->call == CALL_MEMORY || span->call == CALL_STOPPED)
        return span->call == CALL_MEMORY ? LOSS_MEMORY : LOSS_STOPPED;
    switch (span->activity) {
    case ACTIVITY_CONTENDED:
        return LOSS_CONTENDED;
    case ACTIVITY_THROTTLED:
        return LOSS_THROTTLED;
    case ACTIVITY_IO_WAIT:
        return LOSS_IO;
    case ACTIVITY_MUTEX:
        return LOSS_MUTEX;
    case ACTIVITY_RECLAIM:
        return LOSS_MEMORY;
    case ACTIVITY_LOCK_WAIT:
        return LOSS_LOCK;
    default:
        return LOSS_COUNT;
    }
}

/* A span counts where it ends. The second pass finds the window's true figures. */
void worst_windows_take(struct worst_windows *windows, const struct span *span)
{
    enum loss loss = loss_of(span);
    if (loss == LOSS_COUNT || span->thread->tid <= 0 || span->thread->serves_interrupts)
        return;
    struct recent_losses *recent =
        TABLE_OBTAIN(&windows->by_thread, struct recent_losses, &(struct losses_key){span->thread, loss});
    windows->out_of_memory |= !recent;
    if (!recent)
        return;
    uint64_t step = at_least(span->end >> WORST_WINDOW_STEP_BITS, recent->step);
    for (uint64_t i = 1; i <= step - recent->step && i <= WORST_WINDOW_STEPS; i++)
        recent->ns[(recent->step + i) % WORST_WINDOW_STEPS] = 0;
    recent->step = step;
    saturating_add(&recent->ns[step % WORST_WINDOW_STEPS],
                   saturating_difference(span->net_ns, loss == LOSS_TRAFFIC ? span->sum->own_ns : 0));
    uint64_t lost_ns = 0;
    for (size_t i = 0; i < WORST_WINDOW_STEPS; i++)
        saturating_add(&lost_ns, recent->ns[i]);
    if (lost_ns > recent->worst.lost_ns)
        recent->worst = (struct worst_window){span->thread, span->end, lost_ns};
}

struct worst_window worst_windows_find(const struct worst_windows *windows, enum loss loss,
                                       bool (*counts)(const void *context, const struct thread *thread),
                                       const void *context)
{
    struct worst_window worst = {.lost_ns = LEAST_LOSS_NS};
    TABLE_FOR_EACH (const struct recent_losses, recent, &windows->by_thread) {
        const struct worst_window *own = &recent->worst;
        bool is_worse = own->lost_ns > worst.lost_ns ||
                        (own->lost_ns == worst.lost_ns && worst.thread && own->thread->index < worst.thread->index);
        if (recent->key.loss == loss && is_worse && counts(context, own->thread))
            worst = *own;
    }
    return worst;
}
