#include "pair/pairer.h"

#include "base/saturate.h"
#include "pair/waits.h"

#include <errno.h>

/* A softirq, a hardirq and a chained handler make three. More than this are entries whose exits are missing. */
#define MAX_NESTING 16
/* Beyond so many threads, those that have been idle for so long are forgotten. */
#define FEW_THREADS 4096
#define IDLE_NS 250000000

struct open_interval {
    struct interval interval;
    uint64_t excluded_ns; /* nested intervals and calibration */
    /* The thread's running sums at the entry */
    uint64_t switched_out_ns;
    uint64_t unseen_return_count;
    bool saw_thinned_exit;
};

static void free_open_intervals(struct pair_thread *thread)
{
    array_deinit(&thread->open);
    array_deinit(&thread->waits.open);
}

void pairer_deinit(struct pairer *pairer)
{
    TABLE_FOR_EACH (struct pair_thread, thread, &pairer->threads)
        free_open_intervals(thread);
    table_deinit(&pairer->threads);
    table_deinit(&pairer->cpus);
}

static struct open_interval *open_at(const struct pair_thread *thread, size_t depth)
{
    return (struct open_interval *)thread->open.items + depth;
}

static struct open_interval *innermost(const struct pair_thread *thread)
{
    return thread->open.count ? open_at(thread, thread->open.count - 1) : NULL;
}

static enum offcpu_kind kind_of(const struct event *event)
{
    return event->info->family->kind;
}

/* 1 inside a softirq, which is always the outermost interval. */
static size_t softirq_depth(const struct pair_thread *thread)
{
    return thread->open.count && kind_of(&open_at(thread, 0)->interval.entry) == OFFCPU_SOFTIRQ;
}

/* It stays valid until the thread's next entry. */
static struct open_interval *pop(struct pair_thread *thread)
{
    return open_at(thread, --thread->open.count);
}

static void drop(const struct pairer *pairer, const struct event *entry)
{
    if (pairer->observer.dropped)
        pairer->observer.dropped(pairer->observer.context, entry);
}

static void drop_down_to(struct pairer *pairer, struct pair_thread *thread, size_t depth, enum offcpu_reason reason)
{
    while (thread->open.count > depth) {
        const struct open_interval *dropped = pop(thread);
        if (thread->open.count)
            innermost(thread)->excluded_ns += dropped->excluded_ns;
        pairer->quality[has_loss_since(pairer, &dropped->interval.entry) ? OFFCPU_LOST_INSIDE : reason]++;
        drop(pairer, &dropped->interval.entry);
    }
}

/* Returns the number of open intervals if none matches. */
static size_t depth_of_match(const struct pair_thread *thread, const struct event *event)
{
    size_t depth = 0;
    for (; depth < thread->open.count; depth++) {
        const struct event *entry = &open_at(thread, depth)->interval.entry;
        if (entry->info->family == event->info->family && entry->subject == event->subject)
            break;
    }
    return depth;
}

/* Drops the open intervals that a sample of this thread shows to have ended unseen, or that may have. */
static void check_open_intervals(struct pairer *pairer, struct pair_thread *thread, const struct event *event)
{
    if (!thread->open.count)
        return;

    const struct event *outermost = &open_at(thread, 0)->interval.entry;
    bool left_softirq = softirq_depth(thread) && outermost->softirq_flag == SOFTIRQ_FLAG_SET &&
                        event->softirq_flag == SOFTIRQ_FLAG_CLEAR;
    /* No interrupt migrates, not even a preempted softirq. */
    if (left_softirq || outermost->place.cpu != event->place.cpu || has_loss_since(pairer, outermost))
        drop_down_to(pairer, thread, 0, OFFCPU_MISSING_EXIT);
    else if (open_at(thread, 0)->unseen_return_count != event->thread->unseen_return_count)
        drop_down_to(pairer, thread, 0, OFFCPU_UNSEEN_SWITCH);
}

/* Two threads cannot run on one CPU, so the earlier one has left it. */
static int claim_cpu(struct pairer *pairer, struct pair_thread *thread, uint32_t cpu_number)
{
    if (cpu_number == OFFCPU_UNKNOWN_CPU)
        return 0;
    struct cpu *cpu = TABLE_OBTAIN(&pairer->cpus, struct cpu, &(uint64_t){cpu_number});
    if (!cpu)
        return -ENOMEM;

    struct pair_thread *earlier = cpu->last_interrupted;
    if (earlier && earlier != thread && earlier->open.count &&
        !thread_is_switched_out(innermost(earlier)->interval.entry.thread) &&
        innermost(earlier)->interval.entry.place.cpu == cpu_number)
        drop_down_to(pairer, earlier, 0, OFFCPU_MISSING_EXIT);
    cpu->last_interrupted = thread;
    return 0;
}

static int on_entry(struct pairer *pairer, struct pair_thread *thread, const struct event *event)
{
    /* A softirq nests in nothing, and no interrupt nests in itself. */
    bool is_outermost = kind_of(event) == OFFCPU_SOFTIRQ || thread->open.count == MAX_NESTING;
    drop_down_to(pairer, thread, is_outermost ? 0 : depth_of_match(thread, event), OFFCPU_MISSING_EXIT);

    struct open_interval *open = array_append(&thread->open, sizeof(*open));
    if (!open)
        return -ENOMEM;
    open->interval.entry = *event;
    open->switched_out_ns = event->thread->switched_out_ns;
    open->unseen_return_count = event->thread->unseen_return_count;
    return 0;
}

static void on_exit_event(struct pairer *pairer, struct pair_thread *thread, const struct event *event)
{
    size_t depth = depth_of_match(thread, event);
    if (depth == thread->open.count) {
        pairer->quality[OFFCPU_MISSING_ENTRY]++;
        if (kind_of(event) == OFFCPU_SOFTIRQ)
            drop_down_to(pairer, thread, 0, OFFCPU_MISSING_EXIT);
        return;
    }

    drop_down_to(pairer, thread, depth + 1, OFFCPU_MISSING_EXIT);
    struct open_interval *closed = pop(thread);
    struct interval *interval = &closed->interval;
    uint64_t gross_ns = event->place.time - interval->entry.place.time;
    if (thread->open.count)
        innermost(thread)->excluded_ns += gross_ns;

    interval->place =
        (struct offcpu_place){interval->entry.place.time, event->thread->pid, event->tid, event->place.cpu};
    interval->end = event->place.time;
    interval->net_ns = saturating_difference(gross_ns, closed->excluded_ns +
                                                           (event->thread->switched_out_ns - closed->switched_out_ns));
    if (interval->entry.info->calibration_count) {
        uint64_t cost_ns = pairer->sample_cost.ns;
        interval->sample_cost_ns = cost_ns < interval->net_ns ? cost_ns : interval->net_ns;
        interval->net_ns -= interval->sample_cost_ns;
    }
    interval->delays_thread = event_delays_thread(event);
    interval->has_failed = event->info->detail.size && !event->detail;
    waits_leave_interrupt(pairer, thread, interval);
    pairer->observer.paired(pairer->observer.context, interval);
}

static int on_interval_end(struct pairer *pairer, struct pair_thread *thread, const struct event *event)
{
    check_open_intervals(pairer, thread, event);
    if (claim_cpu(pairer, thread, event->place.cpu))
        return -ENOMEM;
    if (event->type == EVENT_ENTRY)
        return on_entry(pairer, thread, event);
    on_exit_event(pairer, thread, event);
    return 0;
}

/* An interval starts at the last of its entry samples. */
static void follow_calibration(struct pairer *pairer, struct pair_thread *thread, const struct event *event)
{
    if (event->type != EVENT_CALIBRATION && (event->type != EVENT_ENTRY || !event->info->calibration_count)) {
        thread->calibration.length = 0;
        return;
    }
    uint64_t gap = calibration_run_extend(&thread->calibration, event, &pairer->sample_cost);
    struct open_interval *open = innermost(thread);
    if (event->type == EVENT_CALIBRATION && open && open->interval.entry.info == event->info->calibrates &&
        open->switched_out_ns == event->thread->switched_out_ns)
        open->excluded_ns += gap;
}

/* Disabling an event leaves no record. A thinned exit and then a thinned entry show that the open softirq has ended. */
static void on_thinned_event(struct pairer *pairer, const struct event *event)
{
    const struct family *family = event->info->family;
    struct pair_thread *thread = table_find(&pairer->threads, &(uint64_t){thread_key(event->tid, event->place.cpu)});
    if (!thread || !softirq_depth(thread))
        return;
    struct open_interval *open = open_at(thread, 0);
    if (event->info == family->thinned_entry && open->saw_thinned_exit)
        drop_down_to(pairer, thread, 0, OFFCPU_MISSING_EXIT);
    else if (event->info == family->thinned_exit)
        open->saw_thinned_exit = true;
}

/* On PREEMPT_RT a softirq can be preempted or sleep. A hardirq never can. */
static void on_switch_out(struct pairer *pairer, struct pair_thread *thread, const struct event *event)
{
    if (event->type == EVENT_SCHED_SWITCH)
        check_open_intervals(pairer, thread, event);
    pairer->has_seen_switches = true;
    waits_switch_out(pairer, thread);
    if (thread->waits.open.count)
        event->thread->wait.reason = ACTIVITY_LOCK_WAIT;
    drop_down_to(pairer, thread, softirq_depth(thread), OFFCPU_MISSING_EXIT);
}

/* The intervals around a late record were paired without it, so none of the open ones can be trusted. */
static void on_late_event(struct pairer *pairer, struct pair_thread *thread, const struct event *event)
{
    pairer->quality[OFFCPU_OUT_OF_ORDER]++;
    drop_down_to(pairer, thread, 0, OFFCPU_OUT_OF_ORDER);
    waits_drop(pairer, thread, OFFCPU_OUT_OF_ORDER);
    if (event->type == EVENT_ENTRY)
        drop(pairer, event);
}

static int on_timed_event(struct pairer *pairer, struct pair_thread *thread, const struct event *event)
{
    /* Without a CPU, or with tid -1, a switch record can be any of several threads'. */
    bool is_switch_record = event->type == EVENT_SWITCH_OUT || event->type == EVENT_SWITCH_IN;
    if (is_switch_record && event->tid <= 0)
        return 0;
    if (event->place.time < thread->last_time ||
        (thread->open.count && event->place.time < event->thread->returned_at)) {
        on_late_event(pairer, thread, event);
        return 0;
    }
    thread->last_time = event->place.time;
    follow_calibration(pairer, thread, event);

    if ((event->type == EVENT_SCHED_SWITCH && !event->repeats_switch) || event->type == EVENT_SWITCH_OUT)
        on_switch_out(pairer, thread, event);
    else if (event->type == EVENT_LOCK_BEGIN)
        return waits_begin(pairer, thread, event);
    else if (event->type == EVENT_LOCK_END)
        return waits_end(pairer, thread, event);
    else if (event->type == EVENT_ENTRY || event->type == EVENT_EXIT)
        return on_interval_end(pairer, thread, event);
    return 0;
}

/* Between its intervals, a thread's entry serves only to tell a late record. */
static bool is_idle(const struct pair_thread *thread, uint64_t since)
{
    return thread && thread->last_time < since && !thread->open.count && !thread->waits.open.count;
}

static void forget_idle_threads(struct pairer *pairer)
{
    uint64_t limit = saturating_difference(pairer->tracker->end, IDLE_NS);
    TABLE_FOR_EACH (struct cpu, cpu, &pairer->cpus) {
        cpu->last_interrupted = is_idle(cpu->last_interrupted, limit) ? NULL : cpu->last_interrupted;
        cpu->last_spinner = is_idle(cpu->last_spinner, limit) ? NULL : cpu->last_spinner;
    }
    TABLE_FOR_EACH_REMOVABLE (struct pair_thread, thread, &pairer->threads) {
        if (is_idle(thread, limit)) {
            free_open_intervals(thread);
            table_remove(&pairer->threads, &(uint64_t){thread->key});
        }
    }
    pairer->kept_thread_count = pairer->threads.count;
}

int pairer_event(struct pairer *pairer, const struct event *event)
{
    if (pairer->threads.count > 2 * pairer->kept_thread_count + FEW_THREADS)
        forget_idle_threads(pairer);
    if (pairer->open_wait_count)
        waits_check_cpu(pairer, event);
    if (event->type == EVENT_UNPAIRABLE)
        on_thinned_event(pairer, event);
    if (event->type == EVENT_OTHER || event->type == EVENT_UNPAIRABLE || event->type == EVENT_WAKEUP ||
        event->type == EVENT_RAISE || event->type == EVENT_LOCK_RELEASE || event->type == EVENT_LOST ||
        event->type == EVENT_COMM)
        return 0;

    struct pair_thread *thread =
        TABLE_OBTAIN(&pairer->threads, struct pair_thread, &(uint64_t){thread_key(event->tid, event->place.cpu)});
    if (!thread)
        return -ENOMEM;
    if (event->type != EVENT_BAD_PAYLOAD && event->type != EVENT_THREAD_START && event->type != EVENT_THREAD_END)
        return on_timed_event(pairer, thread, event);
    pairer->quality[OFFCPU_BAD_PAYLOAD] += event->type == EVENT_BAD_PAYLOAD;
    waits_drop(pairer, thread, OFFCPU_LOCK_MISSING_END);
    drop_down_to(pairer, thread, 0, OFFCPU_MISSING_EXIT);
    free_open_intervals(thread);
    return 0;
}

void pairer_finish(struct pairer *pairer, bool has_unplaced_losses)
{
    pairer->has_unplaced_losses = has_unplaced_losses;
    TABLE_FOR_EACH (struct pair_thread, thread, &pairer->threads) {
        waits_finish(pairer, thread);
        drop_down_to(pairer, thread, 0, OFFCPU_MISSING_EXIT);
    }
}

const struct event *pairer_open_softirq(const struct pairer *pairer, const struct event *event)
{
    const struct pair_thread *thread =
        table_find(&pairer->threads, &(uint64_t){thread_key(event->tid, event->place.cpu)});
    return thread && softirq_depth(thread) ? &open_at(thread, 0)->interval.entry : NULL;
}

struct context pairer_context(const struct pairer *pairer, const struct rows *rows, const struct event *event)
{
    return context_of_tick(event, rows, pairer_open_softirq(pairer, event));
}

bool pairer_is_waiting(const struct pairer *pairer, const struct event *event)
{
    const struct pair_thread *thread =
        table_find(&pairer->threads, &(uint64_t){thread_key(event->tid, event->place.cpu)});
    return thread && thread->waits.open.count;
}

bool pairer_is_inside(const struct pairer *pairer, const struct event *event)
{
    const struct pair_thread *thread =
        table_find(&pairer->threads, &(uint64_t){thread_key(event->tid, event->place.cpu)});
    return thread && depth_of_match(thread, event) < thread->open.count;
}
