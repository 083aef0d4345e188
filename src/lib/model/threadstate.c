#include "model/threadstate.h"

#include "base/saturate.h"
#include "model/schedulerwaits.h"

struct cpu_loss {
    uint64_t cpu;
    uint64_t ordinal;
};

void threads_note_loss(struct threads *threads, struct thread *thread, uint32_t cpu)
{
    threads->last_loss = thread->last_loss = threads->ordinal;
    struct cpu_loss *loss = TABLE_OBTAIN(&threads->last_loss_by_cpu, struct cpu_loss, &(uint64_t){cpu});
    threads->out_of_memory |= !loss;
    if (loss)
        loss->ordinal = threads->ordinal;
}

static uint64_t last_loss_on(const struct threads *threads, uint32_t cpu)
{
    const struct cpu_loss *loss = table_find(&threads->last_loss_by_cpu, &(uint64_t){cpu});
    return loss ? loss->ordinal : 0;
}

bool thread_has_loss_since(const struct threads *threads, const struct thread *thread, uint32_t cpu, uint64_t ordinal)
{
    return threads->last_loss > ordinal && (thread->last_loss > ordinal || last_loss_on(threads, cpu) > ordinal ||
                                            last_loss_on(threads, OFFCPU_UNKNOWN_CPU) > ordinal);
}

/* `implied` is what the record at the end of the stretch says about it. */
static enum activity judge(const struct threads *threads, const struct thread *thread, enum activity implied,
                           uint32_t cpu)
{
    bool is_certain;
    bool knows_cpu = cpu != OFFCPU_UNKNOWN_CPU && thread->cpu != OFFCPU_UNKNOWN_CPU;
    /* A running thread cannot change its CPU without a switch, so losses elsewhere do not matter. */
    if (thread->state == THREAD_RUNNING && implied == ACTIVITY_RUNNING && knows_cpu)
        is_certain = cpu == thread->cpu && !thread_has_loss_since(threads, thread, cpu, thread->since_ordinal);
    else
        is_certain =
            threads->last_loss <= thread->since_ordinal &&
            (thread->state == THREAD_UNSEEN || thread_is_switched_out(thread) == (implied == ACTIVITY_OFF_CPU));
    return is_certain ? implied : ACTIVITY_UNKNOWN;
}

static void send_activity(const struct threads *threads, const struct thread *thread)
{
    if (thread->unsent_end > thread->unsent_start)
        span_send(&threads->sink, &(struct span){
                                      .type = SPAN_ACTIVITY,
                                      .feeds = FEEDS_THREAD_TIMES,
                                      .activity = thread->unsent_activity,
                                      .place = {thread->unsent_start, thread->pid, thread->tid, OFFCPU_UNKNOWN_CPU},
                                      .end = thread->unsent_end,
                                      .thread = thread,
                                      .net_ns = thread->unsent_end - thread->unsent_start,
                                  });
}

static uint64_t later(uint64_t first, uint64_t second)
{
    return first > second ? first : second;
}

static void end_stretch(struct threads *threads, struct thread *thread, enum activity activity, uint64_t time,
                        uint32_t cpu)
{
    if (thread->ended_at)
        return;
    if (activity == ACTIVITY_RUNNING || (activity == ACTIVITY_UNKNOWN && !threads->has_switch_records))
        thread->run_ns += saturating_difference(time, later(thread->since, threads->start));

    uint64_t start = later(thread->since, threads->first_sample);
    if (!threads->sink.take || !threads->has_samples || time <= start)
        return;
    if (activity == ACTIVITY_OFF_CPU) {
        send_scheduler_wait(threads, thread, &(struct offcpu_place){start, thread->pid, thread->tid, cpu}, time);
        return;
    }
    if (activity != thread->unsent_activity || start != thread->unsent_end) {
        send_activity(threads, thread);
        thread->unsent_activity = activity;
        thread->unsent_start = start;
    }
    thread->unsent_end = time;
}

static void note_return(struct thread *thread, bool is_seen, const struct offcpu_place *place)
{
    if (is_seen && thread->first_run.time && !thread->return_count)
        thread->first_run = (struct offcpu_place){place->time, thread->pid, thread->tid, place->cpu};
    thread->switched_out_ns = thread_switched_out_ns(thread, place->time);
    thread->returned_at = place->time;
    thread->return_count++;
    thread->unseen_return_count += !is_seen;
    thread->state = THREAD_RUNNING;
}

void thread_change(struct threads *threads, struct thread *thread, enum thread_change change,
                   const struct offcpu_place *place)
{
    if (change == THREAD_SWITCHES_OUT && thread->state == THREAD_LEAVING) {
        thread->state = THREAD_OFF_CPU;
        return;
    }
    /* A switch-in of a running thread repeats what sched_switch said. */
    bool arrives = change == THREAD_IS_NEXT || (change == THREAD_SWITCHES_IN && thread->state != THREAD_RUNNING);
    if (change == THREAD_STARTS) {
        thread->first_run = *place;
        threads->born_count++;
    } else {
        end_stretch(threads, thread, judge(threads, thread, arrives ? ACTIVITY_OFF_CPU : ACTIVITY_RUNNING, place->cpu),
                    place->time, place->cpu);
    }

    if (thread_is_switched_out(thread) && change != THREAD_SWITCHES_OUT)
        note_return(thread, arrives, place);
    if (!thread_is_switched_out(thread))
        thread->switched_out_at = place->time;
    if (change == THREAD_IS_PREVIOUS)
        thread->state = THREAD_LEAVING;
    else
        thread->state = change == THREAD_STARTS || change == THREAD_SWITCHES_OUT ? THREAD_OFF_CPU : THREAD_RUNNING;
    if (thread->state != THREAD_RUNNING)
        thread->wait =
            (struct scheduler_wait){.reason = change == THREAD_STARTS ? ACTIVITY_RUN_QUEUE : ACTIVITY_OFF_CPU,
                                    .woken_at = thread->is_being_woken ? place->time : 0};
    thread->is_being_woken &= change == THREAD_IS_SAMPLED;
    if (change == THREAD_ENDS && !thread->ended_at)
        thread->ended_at = place->time;
    thread->cpu = place->cpu;
    thread->since = later(thread->since, place->time);
    thread->since_ordinal = threads->ordinal;
}

void threads_finish(struct threads *threads)
{
    threads->has_finished = true;
    for (size_t i = 0; i < threads->all.count; i++) {
        struct thread *thread = ((struct thread **)threads->all.items)[i];
        enum activity implied = thread_is_switched_out(thread) ? ACTIVITY_OFF_CPU : ACTIVITY_RUNNING;
        if (thread->state != THREAD_UNSEEN)
            end_stretch(threads, thread, judge(threads, thread, implied, thread->cpu), threads->end, thread->cpu);
        thread->since = threads->end;
        send_activity(threads, thread);
    }
}

uint64_t thread_run_ns(const struct threads *threads, const struct thread *thread, uint64_t now)
{
    bool may_run = !thread->ended_at && (!thread_is_switched_out(thread) || !threads->has_switch_records);
    return thread->run_ns + (may_run ? saturating_difference(now, later(thread->since, threads->start)) : 0);
}

uint64_t thread_switched_out_ns(const struct thread *thread, uint64_t now)
{
    return thread->switched_out_ns +
           (thread_is_switched_out(thread) ? saturating_difference(now, thread->switched_out_at) : 0);
}
