#include "decode/tracking.h"

#include "decode/taskstate.h"
#include "model/cpuholders.h"
#include "model/schedulerwaits.h"

#include <errno.h>

/* A sample can fall between a thread's sched_switch and the moment when it really leaves. That is no return. */
static bool is_still_leaving(const struct threads *threads, const struct event *event)
{
    const struct thread *thread = event->thread;
    if (thread->state != THREAD_LEAVING)
        return false;
    if (event->type == EVENT_SCHED_SWITCH && event->info != thread->switched_out_by)
        return true;
    /* Interrupts are off during a switch, so an entry or exit comes after it. */
    if (event->type == EVENT_ENTRY || event->type == EVENT_EXIT || threads->last_loss > thread->since_ordinal)
        return false;
    bool is_nmi = event->info && event->info->counts_cycles && event->place.cpu == thread->cpu;
    return threads->has_switch_records || (is_nmi && threads_scope(threads) == OFFCPU_SCOPE_CPU);
}

/* NULL for a thread that is not known under its id outside the namespace. */
static struct thread *next_thread(struct threads *threads, const struct event *event)
{
    int32_t id = (int32_t)event->subject;
    if (threads->is_in_pid_namespace && id)
        return threads_find_by_kernel_id(threads, id);
    struct thread *next = threads_obtain(threads, id, event->place.cpu);
    threads->out_of_memory |= !next;
    return next;
}

static void track_namespace(struct threads *threads, const struct event *event)
{
    if (event->kernel_tid <= 0 || event->place.tid < 0)
        return;
    if (event->place.tid == 0)
        threads->has_outsiders = threads->is_in_pid_namespace = true;
    else if (event->kernel_tid != event->place.tid || threads->is_in_pid_namespace)
        threads_note_kernel_id(threads, event->thread, event->kernel_tid);
}

static void track_wakeup(struct threads *threads, struct event *event)
{
    int32_t id = (int32_t)event->subject;
    if (id <= 0)
        return;
    threads->has_wakeups = true;
    struct thread *woken = threads->is_in_pid_namespace || threads_scope(threads) == OFFCPU_SCOPE_CPU
                               ? next_thread(threads, event)
                               : threads_find(threads, id);
    if (woken && thread_wake(woken, event->place.time, event->info->wakes_early))
        event->woken = woken;
}

/* Of several copies of sched_switch, the one that hotspot knows has the best stack. */
static void track_wait(struct threads *threads, const struct event *event)
{
    struct scheduler_wait *wait = &event->thread->wait;
    if (event->repeats_switch && !event->info->names_waits)
        return;
    if (wait->reason != ACTIVITY_LOCK_WAIT)
        wait->reason = reason_of_switch(event->detail, event->record, &threads->guesses_io);
    wait->stack_record = event->info->has_stack ? event->ordinal : 0;
}

static void track_sample(struct threads *threads, struct event *event)
{
    if (event->type == EVENT_WAKEUP)
        track_wakeup(threads, event);
    if (event_may_be_strangers(threads, event))
        return;
    track_namespace(threads, event);
    threads->has_idle_samples |= event->tid == 0;
    if (!threads->has_samples)
        threads->first_sample = event->place.time;
    threads->has_samples = true;
    bool is_switch = event->type == EVENT_SCHED_SWITCH;
    if (is_still_leaving(threads, event)) {
        event->repeats_switch = is_switch;
        if (is_switch)
            track_wait(threads, event);
        return;
    }
    thread_change(threads, event->thread, is_switch ? THREAD_IS_PREVIOUS : THREAD_IS_SAMPLED, &event->place);
    if (!is_switch)
        return;

    track_wait(threads, event);
    event->thread->switched_out_by = event->info;
    struct thread *next = next_thread(threads, event);
    cpu_holders_note_switch(threads, &event->place, event->thread, next);
    /* Unless whole CPUs are recorded, an unseen thread may be one that is not recorded at all. */
    if (next && (next->state != THREAD_UNSEEN || threads_scope(threads) == OFFCPU_SCOPE_CPU))
        thread_change(threads, next, THREAD_IS_NEXT, &event->place);
}

static void track_start(struct threads *threads, const struct event *event)
{
    thread_change(threads, event->thread, THREAD_STARTS, &event->place);
    /* Only the parent's process is known, and most threads bear their leader's name. */
    if (event->record->parent > 0) {
        const struct thread *parent = threads_find(threads, event->record->parent);
        event->thread->name = parent ? parent->name : NULL;
    }
    event->thread->serves_interrupts = false;
}

static void track_task_record(struct threads *threads, const struct event *event)
{
    bool is_switch = event->type == EVENT_SWITCH_OUT || event->type == EVENT_SWITCH_IN;
    threads->has_switch_records |= is_switch;
    if (event->type == EVENT_COMM && event->tid)
        thread_rename(threads, event->thread, event->record->comm ? event->record->comm : "");
    if (event->type == EVENT_THREAD_START && event->tid == event->place.pid && event->record->parent != event->tid)
        event->thread->parent_pid = event->record->parent;
    /* perf lists the threads that already exist at time 0. A record with tid 0 or -1 can be any of several threads'. */
    if (!event->place.time || event->tid <= 0)
        return;
    if (is_switch)
        thread_change(threads, event->thread, event->type == EVENT_SWITCH_IN ? THREAD_SWITCHES_IN : THREAD_SWITCHES_OUT,
                      &event->place);
    else if (event->type == EVENT_THREAD_START)
        track_start(threads, event);
    else if (event->type == EVENT_THREAD_END)
        thread_change(threads, event->thread, THREAD_ENDS, &event->place);
}

static void track_time(struct threads *threads, const struct event *event)
{
    uint64_t time = event->place.time;
    if (!threads->start && time) {
        threads->start = time;
        /* perf names the threads that it attaches to. One without a name is a command that waits for its exec. */
        const struct thread *thread = threads_find(threads, event->tid);
        threads->starts_with_wakeup = event->type == EVENT_SWITCH_IN && thread && thread->name;
    }
    threads->end = time > threads->end ? time : threads->end;

    uint64_t start = threads->declared.start;
    /* perf stores the time of a sample as the start, which tells nothing new. */
    if (start == time && event->record->type == OFFCPU_SAMPLE)
        threads->knows_extent = false;
    if (!threads->has_samples && start && start < time) {
        threads->has_samples = true;
        threads->first_sample = start;
        threads->start = start < threads->start ? start : threads->start;
    }
}

/* A reaped thread has no id in its records any more. */
static void identify_reaped(const struct threads *threads, struct event *event)
{
    if (event->tid != -1 || !event->kernel_tid)
        return;
    const struct thread *thread = threads_find_by_kernel_id(threads, event->kernel_tid);
    if (thread || !threads->is_in_pid_namespace)
        event->tid = thread ? thread->tid : event->kernel_tid;
}

/* The life that has the event's id from now on. */
static struct thread *find_life(struct threads *threads, const struct event *event)
{
    const struct offcpu_place *place = &event->place;
    struct thread *thread = threads_obtain(threads, event->tid, place->cpu);
    if (!thread || event->tid <= 0 || !place->time)
        return thread;
    if (event->type == EVENT_THREAD_START && thread->state != THREAD_UNSEEN) {
        thread->ended_at = thread->ended_at ? thread->ended_at : thread->since;
        return threads_add(threads, event->tid, place->cpu);
    }
    if (event->type != EVENT_COMM || !thread->ended_at)
        return thread;

    /* An ended thread gets no new name, so another has taken over its id. */
    struct thread *heir = threads_replace_leader(threads, thread, place->cpu);
    if (!heir && (heir = threads_add(threads, event->tid, place->cpu))) {
        thread_change(threads, heir, THREAD_STARTS, place);
        thread_change(threads, heir, THREAD_SWITCHES_IN, place);
    }
    return heir;
}

int track_event(struct threads *threads, struct event *event)
{
    const struct offcpu_place *place = &event->place;
    event->ordinal = ++threads->ordinal;
    track_time(threads, event);
    identify_reaped(threads, event);
    struct thread *thread = event->thread = find_life(threads, event);
    if (!thread)
        return -ENOMEM;

    if (event->type != EVENT_LOST && place->pid != -1)
        thread->pid = place->pid;
    if (event->record->cgroup && event->record->cgroup != thread->last_cgroup_path)
        thread_move_to_cgroup(threads, thread, event->record->cgroup, place->time);

    if (event->record->type == OFFCPU_SAMPLE)
        track_sample(threads, event);
    else if (event->type == EVENT_LOST)
        threads_note_loss(threads, thread, place->cpu);
    else
        track_task_record(threads, event);
    return threads->out_of_memory || threads->texts.out_of_memory ? -ENOMEM : 0;
}
