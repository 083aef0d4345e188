#include "model/schedulerwaits.h"

#include "model/cpuholders.h"

bool thread_wake(struct thread *thread, uint64_t time, bool is_early)
{
    if (thread->state == THREAD_RUNNING) {
        thread->is_being_woken = is_early;
        return false;
    }
    if (thread->wait.reason == ACTIVITY_RUN_QUEUE)
        return false;
    thread->wait.woken_at = time;
    return thread->wait.reason != ACTIVITY_LOCK_WAIT;
}

static void send_part(const struct threads *threads, struct span span, enum activity activity, uint64_t start,
                      uint64_t end)
{
    span.activity = activity;
    span.feeds = FEEDS_THREAD_TIMES | (activity_is_stall(activity) && span.thread->tid > 0 ? FEEDS_SLOWEST : 0);
    span.place.time = start;
    span.end = end;
    span.is_unfinished &= end == threads->end;
    span.net_ns = end - start;
    if (span.net_ns)
        span_send(&threads->sink, &span);
}

static void send_share(const struct threads *threads, struct span span, const struct culprit *by, uint64_t ns)
{
    span.feeds = by ? FEEDS_BLAME : 0;
    span.blame.by = by;
    span.net_ns = ns;
    if (ns)
        span_send(&threads->sink, &span);
}

static void send_run_queue(struct threads *threads, struct span span, uint64_t start, uint64_t end)
{
    struct cpu_holders holders;
    span.activity = ACTIVITY_RUN_QUEUE;
    span.place.time = start;
    span.end = end;
    if (start < end && span.thread->tid > 0 && cpu_holders_find(threads, &span, &holders)) {
        uint64_t unknown_ns = end - start - holders.idle_ns;
        uint64_t largest_ns = 0;
        for (const struct cpu_holder *holder = holders.items; holder < holders.items + holders.count; holder++) {
            const struct culprit *by = threads_blame(threads, holder->thread, BLAME_RUN_QUEUE, end);
            send_share(threads, span, by, holder->ns);
            unknown_ns -= holder->ns;
            span.blame.by = holder->ns > largest_ns ? by : span.blame.by;
            largest_ns = holder->ns > largest_ns ? holder->ns : largest_ns;
        }
        send_share(threads, span, NULL, holders.idle_ns);
        send_share(threads, span, threads_culprit(threads, (struct culprit_key){.reason = BLAME_RUN_QUEUE}),
                   unknown_ns);
        span.is_split = true;
    }
    send_part(threads, span, ACTIVITY_RUN_QUEUE, start, end);
}

void send_scheduler_wait(struct threads *threads, const struct thread *thread, const struct offcpu_place *start,
                         uint64_t end)
{
    const struct scheduler_wait *wait = &thread->wait;
    const struct span span = {
        .type = SPAN_ACTIVITY,
        .place = *start,
        .thread = thread,
        .stack = wait->stack,
        .stack_record = wait->stack_record,
        .is_unfinished = threads->has_finished,
        .count = 1,
    };
    bool was_preempted = wait->reason == ACTIVITY_RUN_QUEUE;
    bool was_woken = wait->woken_at && wait->woken_at <= end && wait->reason != ACTIVITY_LOCK_WAIT;
    uint64_t woken_at = was_woken ? wait->woken_at : end;
    if (was_preempted || woken_at < start->time)
        woken_at = start->time;

    send_part(threads, span, activity_is_wait(wait->reason) ? wait->reason : ACTIVITY_OFF_CPU, start->time, woken_at);
    send_run_queue(threads, span, woken_at, end);
    if (was_preempted || end - woken_at >= LONGEST_WAKEUP_NS)
        send_part(threads, span, ACTIVITY_CONTENDED, woken_at, end);
    bool still_sleeps = threads->has_finished && threads->has_wakeups;
    if (!was_preempted && !was_woken && !still_sleeps && wait->reason != ACTIVITY_LOCK_WAIT)
        send_part(threads, span, ACTIVITY_UNWOKEN, start->time, end);
}
