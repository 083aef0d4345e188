#include "pair/waits.h"

#include "decode/flags.h"

#include <errno.h>

/* Sleeping locks nest three deep on PREEMPT_RT, and each sort of interrupt can add two spinlocks. */
#define MAX_NESTING 16
/* Longer than a stalled virtual CPU holds a spinlock. */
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
    bool has_woken;
    bool has_yielded;
    bool was_away_unseen;
    bool seems_over;
};

static struct open_wait *wait_at(const struct thread *thread, size_t depth)
{
    return (struct open_wait *)thread->waits.open.items + depth;
}

static struct open_wait *innermost_wait(const struct thread *thread)
{
    return thread->waits.open.count ? wait_at(thread, thread->waits.open.count - 1) : NULL;
}

/* A thread that has left its CPU can end its wait on any other. */
static bool may_have_lost_records(const struct pairer *pairer, const struct thread *thread,
                                  const struct open_wait *wait)
{
    if (wait->has_left_cpu)
        return pairer->last_loss > wait->interval.entry.ordinal;
    return has_loss_since(pairer, thread, &wait->interval.entry);
}

static struct open_wait pop(struct pairer *pairer, struct thread *thread)
{
    struct open_wait popped = *innermost_wait(thread);
    pairer->open_wait_count--;
    if (--thread->waits.open.count == 0)
        thread->waits.is_switched_out = false;
    return popped;
}

static void drop_down_to(struct pairer *pairer, struct thread *thread, size_t depth, enum offcpu_reason reason)
{
    while (thread->waits.open.count > depth) {
        const struct open_wait dropped = pop(pairer, thread);
        pairer->quality[may_have_lost_records(pairer, thread, &dropped) ? OFFCPU_LOCK_LOST_INSIDE : reason]++;
    }
}

void waits_drop(struct pairer *pairer, struct thread *thread, enum offcpu_reason reason)
{
    drop_down_to(pairer, thread, 0, reason);
}

/* Spinning disables preemption. Only a mutex yields by itself, just before it gives up spinning. */
static void leave_cpu(struct pairer *pairer, struct thread *thread, bool is_time_known)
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

static void start_phase(const struct thread *thread, struct open_wait *wait, const struct step *step)
{
    wait->flags = step->detail;
    wait->cpu = step->place.cpu;
    wait->since = step->place.time;
    wait->claims = thread->waits.claims;
    wait->has_woken = wait->has_yielded = wait->was_away_unseen = wait->seems_over = false;
    wait->has_left_cpu |= !(wait->flags & LOCK_SPIN);
}

static uint64_t less(uint64_t ns, uint64_t part)
{
    return ns > part ? ns - part : 0;
}

static void end_phase(const struct pairer *pairer, const struct thread *thread, struct open_wait *wait, uint64_t time)
{
    const struct claims *now = &thread->waits.claims;
    uint64_t ns = less(time, wait->since);
    uint64_t switched_out_ns = now->switched_out_ns - wait->claims.switched_out_ns;
    uint64_t claimed_ns = now->on_cpu_ns - wait->claims.on_cpu_ns;
    struct wait *sums = &wait->interval.wait;

    /* An rt-mutex spins while its owner runs, and no flag says so. */
    bool spins = wait->flags & LOCK_SPIN || (wait->flags & LOCK_RT && pairer->has_seen_switches);
    if (spins && !wait->was_away_unseen) {
        sums->spin_ns += less(ns, switched_out_ns);
        wait->interval.net_ns += less(ns, switched_out_ns + claimed_ns);
    } else {
        sums->meant_to_sleep_ns += less(ns, claimed_ns + now->meant_to_sleep_ns - wait->claims.meant_to_sleep_ns);
    }
    sums->slept_ns += less(switched_out_ns, now->slept_ns - wait->claims.slept_ns);
}

static void close_innermost(struct pairer *pairer, struct thread *thread, uint64_t time)
{
    waits_switch_in(thread, time);
    struct open_wait closed = pop(pairer, thread);
    struct interval *interval = &closed.interval;
    end_phase(pairer, thread, &closed, time);
    if (closed.is_in_interrupt)
        interval->net_ns = interval->wait.meant_to_sleep_ns = 0;

    struct claims *claims = &thread->waits.claims;
    claims->on_cpu_ns += interval->net_ns;
    claims->slept_ns += interval->wait.slept_ns;
    claims->meant_to_sleep_ns += interval->wait.meant_to_sleep_ns;

    interval->thread =
        (struct offcpu_place){interval->entry.place.time, thread->pid, interval->entry.tid, interval->entry.place.cpu};
    interval->end = time;
    interval->delays_thread = is_ordinary(thread, &interval->entry);
    pairer->observer.paired(pairer->observer.context, interval);
}

static bool is_in_same_context(const struct open_wait *wait, const struct step *step)
{
    return wait->interval.entry.context == step->context;
}

static bool is_next_phase(const struct open_wait *wait, const struct step *step)
{
    return wait->interval.entry.subject == step->subject && wait->flags & step->detail & LOCK_MUTEX &&
           wait->flags != step->detail;
}

/* What the code of one lock can take while it waits. */
static bool can_nest(uint32_t outer, uint32_t inner)
{
    if (outer & LOCK_SPIN)
        return outer != LOCK_SPIN && inner == LOCK_SPIN;
    return (inner == LOCK_RT && outer != LOCK_RT) || (inner & LOCK_SPIN && !(inner & LOCK_MUTEX));
}

static void check_outer_waits(struct pairer *pairer, struct thread *thread, const struct step *step)
{
    for (size_t depth = 0; depth < thread->waits.open.count; depth++) {
        struct open_wait *wait = wait_at(thread, depth);
        if (!is_in_same_context(wait, step) || can_nest(wait->flags, step->detail))
            continue;
        wait->seems_over = true;
        /* At another address, its own end can still prove us wrong. */
        if (step->subject && step->subject == wait->interval.entry.subject)
            drop_down_to(pairer, thread, depth, OFFCPU_LOCK_MISSING_END);
    }
    if (thread->waits.open.count == MAX_NESTING)
        waits_drop(pairer, thread, OFFCPU_LOCK_MISSING_END);
}

static void drop_if_records_were_lost(struct pairer *pairer, struct thread *thread)
{
    for (size_t depth = 0; depth < thread->waits.open.count; depth++) {
        if (may_have_lost_records(pairer, thread, wait_at(thread, depth)))
            drop_down_to(pairer, thread, depth, OFFCPU_LOCK_LOST_INSIDE);
    }
}

/* Returns the CPU, or NULL when out of memory. */
static struct cpu *note_running(struct pairer *pairer, struct thread *thread, const struct step *step)
{
    waits_switch_in(thread, step->place.time);
    drop_if_records_were_lost(pairer, thread);
    const struct open_wait *wait = innermost_wait(thread);
    if (wait && wait->flags & LOCK_SPIN && wait->cpu != step->place.cpu)
        leave_cpu(pairer, thread, false);
    return table_obtain(&pairer->cpus, &(uint64_t){step->place.cpu});
}

int waits_begin(struct pairer *pairer, struct thread *thread, const struct step *step, offcpu_stack stack)
{
    struct cpu *cpu = note_running(pairer, thread, step);
    if (!cpu)
        return -ENOMEM;
    if (step->detail & LOCK_SPIN)
        cpu->last_spinner = thread;

    struct open_wait *wait = innermost_wait(thread);
    if (wait && is_next_phase(wait, step)) {
        end_phase(pairer, thread, wait, step->place.time);
    } else {
        check_outer_waits(pairer, thread, step);
        wait = array_append(&thread->waits.open, sizeof(*wait));
        if (!wait)
            return -ENOMEM;
        pairer->open_wait_count++;
        wait->interval = (struct interval){.entry = *step, .entry_stack = stack};
        wait->is_in_interrupt = step->context || thread->open.count;
        wait->was_end_enabled = cpu->has_ended_a_wait;
    }
    start_phase(thread, wait, step);
    return 0;
}

int waits_end(struct pairer *pairer, struct thread *thread, const struct step *step)
{
    struct cpu *cpu = note_running(pairer, thread, step);
    if (!cpu)
        return -ENOMEM;
    cpu->has_ended_a_wait = pairer->has_ended_a_wait = true;

    size_t count = thread->waits.open.count;
    while (count && wait_at(thread, count - 1)->interval.entry.subject != step->subject)
        count--;
    if (!count) {
        pairer->quality[OFFCPU_LOCK_MISSING_BEGIN]++;
        return 0;
    }
    drop_down_to(pairer, thread, count, OFFCPU_LOCK_MISSING_END);
    innermost_wait(thread)->interval.has_failed = step->detail != 0;
    close_innermost(pairer, thread, step->place.time);
    return 0;
}

void waits_switch_out(struct pairer *pairer, struct thread *thread, uint64_t time)
{
    leave_cpu(pairer, thread, true);
    struct open_wait *wait = innermost_wait(thread);
    if (wait && !thread->waits.is_switched_out) {
        wait->seems_over |= wait->has_woken && !wait->was_end_enabled;
        thread->waits.is_switched_out = true;
        thread->waits.switched_out_at = time;
    }
}

void waits_switch_in(struct thread *thread, uint64_t time)
{
    if (thread->waits.is_switched_out) {
        thread->waits.claims.switched_out_ns += less(time, thread->waits.switched_out_at);
        thread->waits.is_switched_out = false;
        innermost_wait(thread)->has_woken = true;
    }
}

void waits_leave_interrupt(struct pairer *pairer, struct thread *thread, const struct interval *interrupt)
{
    size_t depth = thread->waits.open.count;
    while (depth && wait_at(thread, depth - 1)->interval.entry.ordinal > interrupt->entry.ordinal)
        depth--;
    drop_down_to(pairer, thread, depth, OFFCPU_LOCK_MISSING_END);
    thread->waits.claims.on_cpu_ns += interrupt->net_ns + interrupt->sample_cost_ns;
}

void waits_check_cpu(struct pairer *pairer, const struct step *step)
{
    bool shows_thread = step->record->type == OFFCPU_SAMPLE || step->type == STEP_SWITCH_IN;
    if (!shows_thread || step->tid < 0 || step->place.cpu == OFFCPU_UNKNOWN_CPU)
        return;
    const struct cpu *cpu = table_find(&pairer->cpus, &(uint64_t){step->place.cpu});
    struct thread *spinner = cpu ? cpu->last_spinner : NULL;
    if (!spinner || spinner->key == thread_key(step->tid, step->place.cpu))
        return;
    const struct open_wait *wait = innermost_wait(spinner);
    if (wait && wait->cpu == step->place.cpu)
        leave_cpu(pairer, spinner, false);
}

static bool is_truly_open(const struct pairer *pairer, const struct thread *thread, const struct open_wait *wait)
{
    bool lacks_all_ends = !pairer->has_ended_a_wait && pairer->quality[OFFCPU_LOCK_MISSING_END];
    if (wait->seems_over || thread->has_exited || pairer->has_unplaced_losses || lacks_all_ends)
        return false;
    bool is_on_cpu = wait->flags & LOCK_SPIN || (wait->has_woken && !thread->waits.is_switched_out);
    return wait->was_end_enabled || !is_on_cpu || pairer->last_time - wait->since <= LONGEST_UNPROVEN_SPIN_NS;
}

void waits_finish(struct pairer *pairer, struct thread *thread)
{
    drop_if_records_were_lost(pairer, thread);
    for (struct open_wait *wait; (wait = innermost_wait(thread));) {
        if (is_truly_open(pairer, thread, wait)) {
            wait->interval.wait.is_unfinished = true;
            pairer->unfinished_wait_count++;
            close_innermost(pairer, thread, pairer->last_time);
        } else {
            drop_down_to(pairer, thread, thread->waits.open.count - 1,
                         pairer->has_unplaced_losses ? OFFCPU_LOCK_LOST_INSIDE : OFFCPU_LOCK_MISSING_END);
        }
    }
}
