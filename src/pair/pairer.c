#include "pair/pairer.h"

#include "pair/waits.h"

#include <errno.h>
#include <string.h>

/* A softirq, a hardirq and a chained handler make three. More than this are entries whose exits are missing. */
#define MAX_NESTING 16

struct open_interval {
    struct interval interval;
    uint64_t excluded_ns; /* nested intervals and time switched out */
    bool saw_thinned_exit;
};

void pairer_init(struct pairer *pairer, const struct pair_observer *observer)
{
    *pairer = (struct pairer){.observer = *observer};
    table_init(&pairer->threads, sizeof(uint64_t), sizeof(struct thread));
    table_init(&pairer->cpus, sizeof(uint64_t), sizeof(struct cpu));
}

static void deinit_thread(void *thread)
{
    array_deinit(&((struct thread *)thread)->open);
    array_deinit(&((struct thread *)thread)->waits.open);
}

void pairer_deinit(struct pairer *pairer)
{
    table_deinit(&pairer->threads, deinit_thread);
    table_deinit(&pairer->cpus, NULL);
}

static struct open_interval *open_at(const struct thread *thread, size_t depth)
{
    return (struct open_interval *)thread->open.items + depth;
}

static struct open_interval *innermost(const struct thread *thread)
{
    return thread->open.count ? open_at(thread, thread->open.count - 1) : NULL;
}

static enum offcpu_kind kind_of(const struct step *step)
{
    return step->source->family->kind;
}

/* 1 inside a softirq, which is always the outermost interval. */
static size_t softirq_depth(const struct thread *thread)
{
    return thread->open.count && kind_of(&open_at(thread, 0)->interval.entry) == OFFCPU_SOFTIRQ;
}

static struct open_interval pop(struct thread *thread)
{
    struct open_interval popped = *innermost(thread);
    if (--thread->open.count == 0)
        thread->is_switched_out = false;
    return popped;
}

static void drop_down_to(struct pairer *pairer, struct thread *thread, size_t depth, enum offcpu_reason reason)
{
    while (thread->open.count > depth) {
        struct open_interval dropped = pop(thread);
        if (thread->open.count)
            innermost(thread)->excluded_ns += dropped.excluded_ns;
        pairer->quality[has_loss_since(pairer, thread, &dropped.interval.entry) ? OFFCPU_LOST_INSIDE : reason]++;
        pairer->observer.dropped(pairer->observer.context, &dropped.interval);
    }
}

/* Returns the number of open intervals if none matches. */
static size_t depth_of_match(const struct thread *thread, const struct step *step)
{
    size_t depth = 0;
    for (; depth < thread->open.count; depth++) {
        const struct step *entry = &open_at(thread, depth)->interval.entry;
        if (entry->source->family == step->source->family && entry->subject == step->subject)
            break;
    }
    return depth;
}

/* Drops the open intervals that a sample of this thread shows to have ended unseen, or that may have. */
static void check_open_intervals(struct pairer *pairer, struct thread *thread, const struct step *step)
{
    if (!thread->open.count)
        return;

    const struct step *outermost = &open_at(thread, 0)->interval.entry;
    bool left_softirq = softirq_depth(thread) && outermost->softirq_flag == SOFTIRQ_FLAG_SET &&
                        step->softirq_flag == SOFTIRQ_FLAG_CLEAR;
    /* No interrupt migrates, not even a preempted softirq. */
    if (left_softirq || outermost->place.cpu != step->place.cpu || has_loss_since(pairer, thread, outermost))
        drop_down_to(pairer, thread, 0, OFFCPU_MISSING_EXIT);
    else if (thread->is_switched_out)
        drop_down_to(pairer, thread, 0, OFFCPU_UNSEEN_SWITCH);
}

/* Two threads cannot run on one CPU, so the earlier one has left it. */
static int claim_cpu(struct pairer *pairer, struct thread *thread, uint32_t cpu_number)
{
    if (cpu_number == OFFCPU_UNKNOWN_CPU)
        return 0;
    struct cpu *cpu = table_obtain(&pairer->cpus, &(uint64_t){cpu_number});
    if (!cpu)
        return -ENOMEM;

    struct thread *earlier = cpu->last_interrupted;
    if (earlier && earlier != thread && earlier->open.count && !earlier->is_switched_out &&
        innermost(earlier)->interval.entry.place.cpu == cpu_number)
        drop_down_to(pairer, earlier, 0, OFFCPU_MISSING_EXIT);
    cpu->last_interrupted = thread;
    return 0;
}

static int on_entry(struct pairer *pairer, struct thread *thread, const struct step *step, offcpu_stack stack)
{
    /* A softirq nests in nothing, and no interrupt nests in itself. */
    bool is_outermost = kind_of(step) == OFFCPU_SOFTIRQ || thread->open.count == MAX_NESTING;
    drop_down_to(pairer, thread, is_outermost ? 0 : depth_of_match(thread, step), OFFCPU_MISSING_EXIT);

    struct open_interval *open = array_append(&thread->open, sizeof(*open));
    if (!open)
        return -ENOMEM;
    open->interval.entry = *step;
    open->interval.entry_stack = stack;
    return 0;
}

static void on_exit_step(struct pairer *pairer, struct thread *thread, const struct step *step)
{
    size_t depth = depth_of_match(thread, step);
    if (depth == thread->open.count) {
        pairer->quality[OFFCPU_MISSING_ENTRY]++;
        if (kind_of(step) == OFFCPU_SOFTIRQ)
            drop_down_to(pairer, thread, 0, OFFCPU_MISSING_EXIT);
        return;
    }

    drop_down_to(pairer, thread, depth + 1, OFFCPU_MISSING_EXIT);
    struct open_interval closed = pop(thread);
    struct interval *interval = &closed.interval;
    uint64_t gross_ns = step->place.time - interval->entry.place.time;
    if (thread->open.count)
        innermost(thread)->excluded_ns += gross_ns;

    interval->thread = (struct offcpu_place){interval->entry.place.time, thread->pid, step->tid, step->place.cpu};
    interval->end = step->place.time;
    interval->net_ns = gross_ns - closed.excluded_ns;
    if (interval->entry.source->twin_count) {
        uint64_t cost_ns = pairer->sample_cost.ns;
        interval->sample_cost_ns = cost_ns < interval->net_ns ? cost_ns : interval->net_ns;
        interval->net_ns -= interval->sample_cost_ns;
    }
    interval->delays_thread = is_ordinary(thread, step);
    interval->has_failed = step->source->detail.size && !step->detail;
    waits_leave_interrupt(pairer, thread, interval);
    pairer->observer.paired(pairer->observer.context, interval);
}

static int on_interval_end(struct pairer *pairer, struct thread *thread, const struct step *step, offcpu_stack stack)
{
    check_open_intervals(pairer, thread, step);
    if (claim_cpu(pairer, thread, step->place.cpu))
        return -ENOMEM;
    if (step->type == STEP_ENTRY)
        return on_entry(pairer, thread, step, stack);
    on_exit_step(pairer, thread, step);
    return 0;
}

/* An interval starts at the last of its entry samples. */
static void follow_twins(struct pairer *pairer, struct thread *thread, const struct step *step)
{
    if (step->type != STEP_TWIN && (step->type != STEP_ENTRY || !step->source->twin_count)) {
        thread->twins.length = 0;
        return;
    }
    uint64_t gap = twin_run_extend(&thread->twins, step, &pairer->sample_cost);
    struct open_interval *open = innermost(thread);
    if (step->type == STEP_TWIN && open && open->interval.entry.source == step->source->twin_of &&
        !thread->is_switched_out)
        open->excluded_ns += gap;
}

/* Events can be disabled midway, which leaves no record. A thinned pair that goes on shows that the softirq ended. */
static void on_thinned_step(struct pairer *pairer, const struct step *step)
{
    const struct family *family = step->source->family;
    struct thread *thread = table_find(&pairer->threads, &(uint64_t){thread_key(step->tid, step->place.cpu)});
    if (!thread || !softirq_depth(thread))
        return;
    struct open_interval *open = open_at(thread, 0);
    if (step->source == family->thinned_entry && open->saw_thinned_exit)
        drop_down_to(pairer, thread, 0, OFFCPU_MISSING_EXIT);
    else if (step->source == family->thinned_exit)
        open->saw_thinned_exit = true;
}

/* On PREEMPT_RT a softirq can be preempted or sleep. A hardirq never can. */
static void on_switch_out(struct pairer *pairer, struct thread *thread, uint64_t time)
{
    pairer->has_seen_switches = true;
    waits_switch_out(pairer, thread, time);
    drop_down_to(pairer, thread, softirq_depth(thread), OFFCPU_MISSING_EXIT);
    if (thread->open.count && !thread->is_switched_out) {
        thread->is_switched_out = true;
        thread->switched_out_at = time;
    }
}

static void on_switch_in(struct thread *thread, uint64_t time)
{
    if (!thread || time < thread->last_time)
        return;
    waits_switch_in(thread, time);
    if (thread->is_switched_out) {
        innermost(thread)->excluded_ns += time - thread->switched_out_at;
        thread->is_switched_out = false;
        thread->last_time = time;
    }
}

/* The sample comes before both switch records, and so decides wherever there is one. */
static void on_sched_switch(struct pairer *pairer, struct thread *thread, const struct step *step)
{
    /* Another copy of the tracepoint repeats the switch. */
    if (thread->is_switched_out && thread->switched_out_by && thread->switched_out_by != step->source)
        return;
    check_open_intervals(pairer, thread, step);
    on_switch_out(pairer, thread, step->place.time);
    thread->switched_out_by = step->source;
    uint64_t next = thread_key((int32_t)step->subject, step->place.cpu);
    on_switch_in(table_find(&pairer->threads, &next), step->place.time);
}

static int on_lost(struct pairer *pairer, struct thread *thread, const struct step *step)
{
    pairer->last_loss = thread->last_loss = step->ordinal;
    if (step->place.cpu == OFFCPU_UNKNOWN_CPU) {
        pairer->last_loss_on_unknown_cpu = step->ordinal;
        return 0;
    }
    struct cpu *cpu = table_obtain(&pairer->cpus, &(uint64_t){step->place.cpu});
    if (!cpu)
        return -ENOMEM;
    cpu->last_loss = step->ordinal;
    return 0;
}

static bool serves_interrupts(const char *comm)
{
    static const char *const prefixes[] = {"ksoftirqd/", "ktimers/", "ktimersoftd/", "irq/"};
    for (size_t i = 0; i < sizeof(prefixes) / sizeof(*prefixes); i++) {
        if (strncmp(comm, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return false;
}

/* Whatever this record belongs to has been judged without it. */
static void on_late_step(struct pairer *pairer, struct thread *thread, const struct step *step, offcpu_stack stack)
{
    pairer->quality[OFFCPU_OUT_OF_ORDER]++;
    drop_down_to(pairer, thread, 0, OFFCPU_OUT_OF_ORDER);
    waits_drop(pairer, thread, OFFCPU_OUT_OF_ORDER);
    if (step->type == STEP_ENTRY)
        pairer->observer.dropped(pairer->observer.context, &(struct interval){.entry = *step, .entry_stack = stack});
}

static int on_timed_step(struct pairer *pairer, struct thread *thread, const struct step *step, offcpu_stack stack)
{
    /* Without a CPU, or with tid -1, a switch record can be any of several threads'. */
    bool is_switch_record = step->type == STEP_SWITCH_OUT || step->type == STEP_SWITCH_IN;
    if (is_switch_record && step->tid <= 0)
        return 0;
    if (step->place.time < thread->last_time) {
        on_late_step(pairer, thread, step, stack);
        return 0;
    }
    thread->last_time = step->place.time;
    follow_twins(pairer, thread, step);

    if (step->type == STEP_SCHED_SWITCH)
        on_sched_switch(pairer, thread, step);
    else if (step->type == STEP_SWITCH_OUT)
        on_switch_out(pairer, thread, step->place.time);
    else if (step->type == STEP_SWITCH_IN)
        on_switch_in(thread, step->place.time);
    else if (step->type == STEP_LOCK_BEGIN)
        return waits_begin(pairer, thread, step, stack);
    else if (step->type == STEP_LOCK_END)
        return waits_end(pairer, thread, step);
    else if (step->type != STEP_TWIN)
        return on_interval_end(pairer, thread, step, stack);
    return 0;
}

int pairer_step(struct pairer *pairer, const struct step *step, offcpu_stack entry_stack)
{
    if (step->place.time > pairer->last_time)
        pairer->last_time = step->place.time;
    if (pairer->open_wait_count)
        waits_check_cpu(pairer, step);
    if (step->type == STEP_UNPAIRABLE)
        on_thinned_step(pairer, step);
    if (step->type == STEP_OTHER || step->type == STEP_UNPAIRABLE || step->type == STEP_RAISE ||
        step->type == STEP_LOCK_RELEASE)
        return 0;

    struct thread *thread = table_obtain(&pairer->threads, &(uint64_t){thread_key(step->tid, step->place.cpu)});
    if (!thread)
        return -ENOMEM;
    if (step->place.pid != -1 || (thread->pid == 0 && step->tid != 0))
        thread->pid = step->place.pid;

    switch (step->type) {
    case STEP_LOST:
        return on_lost(pairer, thread, step);
    case STEP_BAD_PAYLOAD:
        pairer->quality[OFFCPU_BAD_PAYLOAD]++;
        waits_drop(pairer, thread, OFFCPU_LOCK_MISSING_END);
        drop_down_to(pairer, thread, 0, OFFCPU_MISSING_EXIT);
        return 0;
    case STEP_COMM:
        /* A thread that calls exec takes over the id of its leader, which has exited. */
        thread->has_exited = false;
        thread->serves_interrupts = serves_interrupts(step->comm);
        return 0;
    case STEP_THREAD_START:
    case STEP_THREAD_END:
        drop_down_to(pairer, thread, 0, OFFCPU_MISSING_EXIT);
        waits_drop(pairer, thread, OFFCPU_LOCK_MISSING_END);
        thread->has_exited = step->type == STEP_THREAD_END;
        thread->serves_interrupts = false;
        return 0;
    default:
        return on_timed_step(pairer, thread, step, entry_stack);
    }
}

static void finish_thread(void *pairer, void *thread)
{
    waits_finish(pairer, thread);
    drop_down_to(pairer, thread, 0, OFFCPU_MISSING_EXIT);
}

void pairer_finish(struct pairer *pairer, bool has_unplaced_losses)
{
    pairer->has_unplaced_losses = has_unplaced_losses;
    table_visit(&pairer->threads, finish_thread, pairer);
}

bool pairer_delays_thread(const struct pairer *pairer, const struct step *step)
{
    return is_ordinary(table_find(&pairer->threads, &(uint64_t){thread_key(step->tid, step->place.cpu)}), step);
}

const struct step *pairer_open_softirq(const struct pairer *pairer, const struct step *step)
{
    const struct thread *thread = table_find(&pairer->threads, &(uint64_t){thread_key(step->tid, step->place.cpu)});
    return thread && softirq_depth(thread) ? &open_at(thread, 0)->interval.entry : NULL;
}

bool pairer_is_inside(const struct pairer *pairer, const struct step *step)
{
    const struct thread *thread = table_find(&pairer->threads, &(uint64_t){thread_key(step->tid, step->place.cpu)});
    return thread && depth_of_match(thread, step) < thread->open.count;
}
