#include "pair/waits.h"

#include "base/saturate.h"
#include "model/locks.h"

#include <errno.h>

/* Sleeping locks nest three deep on PREEMPT_RT, and each sort of interrupt can add two spinlocks. */
#define MAX_NESTING 16
/* No spin lasts this long, even if the holder's virtual CPU stalls. A longer one has ended unseen. */
#define LONGEST_UNPROVEN_SPIN_NS 100000000

struct open_wait {
    struct interval interval;
    bool is_in_interrupt;
    bool was_end_enabled; /* perf enables the begin first, so an early wait can end unseen */
    bool has_left_cpu;

    /* The current phase */
    uint32_t flags;
    uint32_t cpu;
    uint64_t since;
    struct claims claims;
    uint64_t switched_out_ns; /* this and the next are the thread's running sums at its start */
    uint64_t return_count;
    bool has_yielded;
    bool was_away_unseen;
    bool seems_over;
};

static struct open_wait *wait_at(const struct pair_thread *thread, size_t depth)
{
    return (struct open_wait *)thread->waits.open.items + depth;
}

static struct open_wait *innermost_wait(const struct pair_thread *thread)
{
    return thread->waits.open.count ? wait_at(thread, thread->waits.open.count - 1) : NULL;
}

/* A thread that has left its CPU can end its wait on any other. */
static bool may_have_lost_records(const struct pairer *pairer, const struct open_wait *wait)
{
    if (wait->has_left_cpu)
        return pairer->tracker->last_loss > wait->interval.entry.ordinal;
    return has_loss_since(pairer, &wait->interval.entry);
}

static struct open_wait pop(struct pairer *pairer, struct pair_thread *thread)
{
    struct open_wait popped = *innermost_wait(thread);
    pairer->open_wait_count--;
    thread->waits.open.count--;
    return popped;
}

static void drop_down_to(struct pairer *pairer, struct pair_thread *thread, size_t depth, enum offcpu_reason reason)
{
    while (thread->waits.open.count > depth) {
        const struct open_wait dropped = pop(pairer, thread);
        pairer->quality[may_have_lost_records(pairer, &dropped) ? OFFCPU_LOCK_LOST_INSIDE : reason]++;
    }
}

void waits_drop(struct pairer *pairer, struct pair_thread *thread, enum offcpu_reason reason)
{
    drop_down_to(pairer, thread, 0, reason);
}

/* Spinning disables preemption. Only a mutex yields by itself, just before it gives up spinning. */
static void leave_cpu(struct pairer *pairer, struct pair_thread *thread, bool is_time_known)
{
    for (size_t depth = 0; depth < thread->waits.open.count; depth++) {
        struct open_wait *wait = wait_at(thread, depth);
        if (wait->flags == (LOCK_MUTEX | LOCK_SPIN)) {
            wait->was_away_unseen |= !is_time_known && !wait->has_yielded;
            wait->has_yielded = wait->has_left_cpu = wait->seems_over = true;
        } else if (wait->flags & LOCK_SPIN) {
            drop_down_to(pairer, thread, depth, OFFCPU_LOCK_MISSING_END);
        }
    }
}

static void start_phase(const struct pair_thread *thread, struct open_wait *wait, const struct event *event)
{
    wait->flags = event->detail;
    wait->cpu = event->place.cpu;
    wait->since = event->place.time;
    wait->claims = thread->waits.claims;
    wait->switched_out_ns = thread_switched_out_ns(event->thread, wait->since);
    wait->return_count = event->thread->return_count;
    wait->has_yielded = wait->was_away_unseen = wait->seems_over = false;
    wait->has_left_cpu |= !(wait->flags & LOCK_SPIN);
}

static bool has_woken(const struct open_wait *wait)
{
    return wait->interval.entry.thread->return_count != wait->return_count;
}

static void end_phase(const struct pairer *pairer, const struct pair_thread *thread, struct open_wait *wait,
                      uint64_t time)
{
    const struct claims *now = &thread->waits.claims;
    uint64_t ns = saturating_difference(time, wait->since);
    struct lock_wait *sums = &wait->interval.wait;
    const struct thread *tracked = wait->interval.entry.thread;
    uint64_t switched_out_ns = saturating_difference(
        sums->is_unfinished ? thread_switched_out_ns(tracked, time) : tracked->switched_out_ns, wait->switched_out_ns);
    uint64_t claimed_ns = now->on_cpu_ns - wait->claims.on_cpu_ns;

    /* An rt-mutex spins while its owner runs, and no flag says so. */
    bool spins = wait->flags & LOCK_SPIN || (wait->flags & LOCK_RT && pairer->has_seen_switches);
    if (spins && !wait->was_away_unseen) {
        sums->spin_ns += saturating_difference(ns, switched_out_ns);
        wait->interval.net_ns += saturating_difference(ns, switched_out_ns + claimed_ns);
    } else {
        sums->meant_to_sleep_ns +=
            saturating_difference(ns, claimed_ns + now->meant_to_sleep_ns - wait->claims.meant_to_sleep_ns);
    }
    sums->slept_ns += saturating_difference(switched_out_ns, now->slept_ns - wait->claims.slept_ns);
}

static void close_innermost(struct pairer *pairer, struct pair_thread *thread, uint64_t time)
{
    struct open_wait closed = pop(pairer, thread);
    struct interval *interval = &closed.interval;
    end_phase(pairer, thread, &closed, time);
    if (closed.is_in_interrupt)
        interval->net_ns = interval->wait.meant_to_sleep_ns = 0;

    struct claims *claims = &thread->waits.claims;
    claims->on_cpu_ns += interval->net_ns;
    claims->slept_ns += interval->wait.slept_ns;
    claims->meant_to_sleep_ns += interval->wait.meant_to_sleep_ns;

    interval->place = (struct offcpu_place){interval->entry.place.time, interval->entry.thread->pid,
                                            interval->entry.tid, interval->entry.place.cpu};
    interval->end = time;
    interval->wait.total_ns = time - interval->place.time;
    interval->delays_thread = event_delays_thread(&interval->entry);
    pairer->observer.paired(pairer->observer.context, interval);
}

static bool is_in_same_context(const struct open_wait *wait, const struct event *event)
{
    return wait->interval.entry.context == event->context;
}

static bool is_next_phase(const struct open_wait *wait, const struct event *event)
{
    return wait->interval.entry.subject == event->subject && wait->flags & event->detail & LOCK_MUTEX &&
           wait->flags != event->detail;
}

/* What the code of one lock can take while it waits. */
static bool can_nest(uint32_t outer, uint32_t inner)
{
    if (outer & LOCK_SPIN)
        return outer != LOCK_SPIN && inner == LOCK_SPIN;
    return (inner == LOCK_RT && outer != LOCK_RT) || (inner & LOCK_SPIN && !(inner & LOCK_MUTEX));
}

static void check_outer_waits(struct pairer *pairer, struct pair_thread *thread, const struct event *event)
{
    for (size_t depth = 0; depth < thread->waits.open.count; depth++) {
        struct open_wait *wait = wait_at(thread, depth);
        if (!is_in_same_context(wait, event) || can_nest(wait->flags, event->detail))
            continue;
        wait->seems_over = true;
        /* A wait for another lock is kept, in case its end still comes. */
        if (event->subject && event->subject == wait->interval.entry.subject)
            drop_down_to(pairer, thread, depth, OFFCPU_LOCK_MISSING_END);
    }
    if (thread->waits.open.count == MAX_NESTING)
        waits_drop(pairer, thread, OFFCPU_LOCK_MISSING_END);
}

static void drop_if_records_were_lost(struct pairer *pairer, struct pair_thread *thread)
{
    for (size_t depth = 0; depth < thread->waits.open.count; depth++) {
        if (may_have_lost_records(pairer, wait_at(thread, depth)))
            drop_down_to(pairer, thread, depth, OFFCPU_LOCK_LOST_INSIDE);
    }
}

/* Returns the CPU, or NULL when out of memory. */
static struct cpu *note_running(struct pairer *pairer, struct pair_thread *thread, const struct event *event)
{
    drop_if_records_were_lost(pairer, thread);
    const struct open_wait *wait = innermost_wait(thread);
    if (wait && wait->flags & LOCK_SPIN && wait->cpu != event->place.cpu)
        leave_cpu(pairer, thread, false);
    return TABLE_OBTAIN(&pairer->cpus, struct cpu, &(uint64_t){event->place.cpu});
}

int waits_begin(struct pairer *pairer, struct pair_thread *thread, const struct event *event)
{
    struct cpu *cpu = note_running(pairer, thread, event);
    if (!cpu)
        return -ENOMEM;
    if (event->detail & LOCK_SPIN)
        cpu->last_spinner = thread;

    struct open_wait *wait = innermost_wait(thread);
    if (wait && is_next_phase(wait, event)) {
        end_phase(pairer, thread, wait, event->place.time);
    } else {
        check_outer_waits(pairer, thread, event);
        wait = array_append(&thread->waits.open, sizeof(*wait));
        if (!wait)
            return -ENOMEM;
        pairer->open_wait_count++;
        wait->interval =
            (struct interval){.entry = *event, .wait = {.address = event->subject, .flags = event->detail}};
        wait->is_in_interrupt = event->context || thread->open.count;
        wait->was_end_enabled = cpu->has_ended_a_wait;
    }
    start_phase(thread, wait, event);
    return 0;
}

int waits_end(struct pairer *pairer, struct pair_thread *thread, const struct event *event)
{
    struct cpu *cpu = note_running(pairer, thread, event);
    if (!cpu)
        return -ENOMEM;
    cpu->has_ended_a_wait = pairer->has_ended_a_wait = true;

    size_t count = thread->waits.open.count;
    while (count && wait_at(thread, count - 1)->interval.entry.subject != event->subject)
        count--;
    if (!count) {
        pairer->quality[OFFCPU_LOCK_MISSING_BEGIN]++;
        return 0;
    }
    drop_down_to(pairer, thread, count, OFFCPU_LOCK_MISSING_END);
    innermost_wait(thread)->interval.has_failed = event->detail != 0;
    close_innermost(pairer, thread, event->place.time);
    return 0;
}

void waits_switch_out(struct pairer *pairer, struct pair_thread *thread)
{
    leave_cpu(pairer, thread, true);
    struct open_wait *wait = innermost_wait(thread);
    if (wait)
        wait->seems_over |= has_woken(wait) && !wait->was_end_enabled;
}

void waits_leave_interrupt(struct pairer *pairer, struct pair_thread *thread, const struct interval *interrupt)
{
    size_t depth = thread->waits.open.count;
    while (depth && wait_at(thread, depth - 1)->interval.entry.ordinal > interrupt->entry.ordinal)
        depth--;
    drop_down_to(pairer, thread, depth, OFFCPU_LOCK_MISSING_END);
    thread->waits.claims.on_cpu_ns += interrupt->net_ns + interrupt->sample_cost_ns;
}

void waits_check_cpu(struct pairer *pairer, const struct event *event)
{
    bool shows_thread = event->record->type == OFFCPU_SAMPLE || event->type == EVENT_SWITCH_IN;
    if (!shows_thread || event->tid < 0 || event->place.cpu == OFFCPU_UNKNOWN_CPU)
        return;
    const struct cpu *cpu = table_find(&pairer->cpus, &(uint64_t){event->place.cpu});
    struct pair_thread *spinner = cpu ? cpu->last_spinner : NULL;
    if (!spinner || spinner->key == thread_key(event->tid, event->place.cpu))
        return;
    const struct open_wait *wait = innermost_wait(spinner);
    if (wait && wait->cpu == event->place.cpu)
        leave_cpu(pairer, spinner, false);
}

static bool is_truly_open(const struct pairer *pairer, const struct open_wait *wait)
{
    const struct thread *thread = wait->interval.entry.thread;
    bool lacks_all_ends = !pairer->has_ended_a_wait && pairer->quality[OFFCPU_LOCK_MISSING_END];
    if (wait->seems_over || thread->ended_at || pairer->has_unplaced_losses || lacks_all_ends)
        return false;
    bool is_on_cpu = wait->flags & LOCK_SPIN || (has_woken(wait) && !thread_is_switched_out(thread));
    return wait->was_end_enabled || !is_on_cpu || pairer->tracker->end - wait->since <= LONGEST_UNPROVEN_SPIN_NS;
}

void waits_finish(struct pairer *pairer, struct pair_thread *thread)
{
    drop_if_records_were_lost(pairer, thread);
    for (struct open_wait *wait; (wait = innermost_wait(thread));) {
        if (is_truly_open(pairer, wait)) {
            wait->interval.wait.is_unfinished = true;
            pairer->unfinished_wait_count++;
            close_innermost(pairer, thread, pairer->tracker->end);
        } else {
            drop_down_to(pairer, thread, thread->waits.open.count - 1,
                         pairer->has_unplaced_losses ? OFFCPU_LOCK_LOST_INSIDE : OFFCPU_LOCK_MISSING_END);
        }
    }
}
