#include "incidents/stretches.h"

#include "base/saturate.h"
#include "incidents/rhythm.h"

struct worker {
    uint64_t index;
    const struct thread *thread;
    struct rhythm rhythm;
    uint64_t busy_until;
    bool serves_tcp;
};

void stretches_deinit(struct stretches *stretches)
{
    table_deinit(&stretches->by_thread);
    array_deinit(&stretches->long_ones);
}

static struct worker *obtain_worker(struct stretches *stretches, const struct thread *thread)
{
    struct worker *worker = TABLE_OBTAIN(&stretches->by_thread, struct worker, &(uint64_t){thread->index});
    stretches->out_of_memory |= !worker;
    if (worker)
        worker->thread = thread;
    return worker;
}

static struct worker *find_worker(const struct stretches *stretches, const struct thread *thread)
{
    return table_find(&stretches->by_thread, &(uint64_t){thread->index});
}

void stretches_leave_out(struct stretches *stretches, const struct thread *thread)
{
    struct worker *worker = obtain_worker(stretches, thread);
    if (worker)
        worker->serves_tcp = true;
}

bool stretches_is_left_out(const struct stretches *stretches, const struct thread *thread)
{
    const struct worker *worker = find_worker(stretches, thread);
    return worker && worker->serves_tcp;
}

static void add_stretch(struct stretches *stretches, struct long_stretch stretch)
{
    struct long_stretch *added = array_append(&stretches->long_ones, sizeof(*added));
    stretches->out_of_memory |= !added;
    if (added)
        *added = stretch;
}

void stretches_take_sleep(struct stretches *stretches, const struct span *span)
{
    struct worker *worker =
        span->thread->tid > 0 && !span->thread->serves_interrupts ? obtain_worker(stretches, span->thread) : NULL;
    if (!worker || worker->serves_tcp)
        return;
    const struct period stretch = rhythm_take(
        &worker->rhythm, &(struct idle_sleeps){span->place.time, span->end, span->net_ns, span->count, span->call});
    if (stretch.end > stretch.start)
        add_stretch(stretches, (struct long_stretch){span->thread, stretch.start, .end = stretch.end});
}

void stretches_take_work(struct stretches *stretches, const struct span *span)
{
    bool is_last = span->is_unfinished || span->activity == ACTIVITY_RUNNING;
    struct worker *worker = span->type == SPAN_ACTIVITY && is_last ? find_worker(stretches, span->thread) : NULL;
    if (worker)
        worker->busy_until = at_least(worker->busy_until, span->end);
}

static int compare_starts(const void *first_stretch, const void *second_stretch)
{
    const struct long_stretch *first = first_stretch;
    const struct long_stretch *second = second_stretch;
    int order = COMPARE(first->start, second->start);
    return order ? order : COMPARE(first->thread->index, second->thread->index);
}

void stretches_list(struct stretches *stretches, uint64_t end,
                    void (*take)(void *context, const struct long_stretch *stretch), void *context)
{
    TABLE_FOR_EACH (const struct worker, worker, &stretches->by_thread) {
        if (worker->busy_until >= end && worker->rhythm.woke_at < end && !worker->thread->ended_at)
            add_stretch(stretches, (struct long_stretch){worker->thread, worker->rhythm.woke_at, end, .is_open = true});
    }
    array_sort(&stretches->long_ones, sizeof(struct long_stretch), compare_starts);
    ARRAY_FOR_EACH (struct long_stretch, stretch, &stretches->long_ones) {
        const struct worker *worker = find_worker(stretches, stretch->thread);
        stretch->usual_ns = rhythm_usual_ns(&worker->rhythm);
        if (!worker->serves_tcp && rhythm_is_broken_by(&worker->rhythm, stretch->end - stretch->start))
            take(context, stretch);
    }
}
