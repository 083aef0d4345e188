#include "sums/totals.h"

#include "base/saturate.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* From this length on, the overhead of our hooks is under 2% of an interval. */
#define SHORT_INTERVAL_NS 10000
#define HARMLESS_UNTRACED_RAISES 2

/* From the first to the last of a thread's times. */
struct life {
    uint64_t index;
    const struct thread *thread;
    uint64_t start;
    uint64_t end;
    double inferred_ns; /* since its latest stack on a futex */
    bool serves_tcp;
};

void sum_totals_deinit(struct sum_totals *totals)
{
    table_deinit(&totals->lives);
    request_totals_deinit(&totals->requests);
}

static bool has_flag(const struct sum_totals *totals, enum own_status_flag flag)
{
    return totals->status.values[OWN_FLAGS] & flag;
}

bool sum_totals_are_readable(const struct sum_totals *totals)
{
    return totals->status.values[OWN_FORMAT_VERSION] == OWN_VERSION;
}

bool sum_totals_have_blame(const struct sum_totals *totals)
{
    return has_flag(totals, OWN_HAS_BLAME);
}

static void send(const struct sum_totals *totals, struct span span, unsigned feeds)
{
    span.feeds = feeds;
    span_send(&totals->sink, &span);
}

static void send_activity(const struct sum_totals *totals, const struct thread *thread, enum activity activity,
                          uint64_t start, uint64_t end, uint64_t ns)
{
    if (ns)
        send(totals,
             (struct span){SPAN_ACTIVITY, .activity = activity,
                           .place = {start, thread->pid, thread->tid, OFFCPU_UNKNOWN_CPU}, .end = end, .thread = thread,
                           .net_ns = ns},
             FEEDS_THREAD_TIMES);
}

/* What these two leave of the run queue's time is what an idle CPU took to wake up. */
static void send_run_queue_causes(const struct sum_totals *totals, const struct sum *sum, const struct span *part)
{
    const uint64_t *values = sum->record.values;
    uint64_t contended_ns = part->net_ns - values[OWN_THROTTLED_NS] - values[OWN_WAKEUP_NS];
    send_activity(totals, part->thread, ACTIVITY_CONTENDED, part->place.time, part->end, contended_ns);
    send_activity(totals, part->thread, ACTIVITY_THROTTLED, part->place.time, part->end, values[OWN_THROTTLED_NS]);
}

/* In the live view: it ended after this interval, so the next one gets it again and lists it among the slowest. */
static bool comes_again_whole(const struct sum *sum)
{
    return sum_has_flag(sum, OWN_GOES_ON) && !sum_has_flag(sum, OWN_IS_OPEN);
}

/* The sums that follow one stack are all right or all wrong: see stacks.c. */
static void send_inferred(struct sum_totals *totals, struct life *life, const struct sum *sum, struct span part)
{
    saturating_add(&totals->unsure_ns, sum_has_flag(sum, OWN_IS_UNSURE) ? part.net_ns : 0);
    if (!sum_has_flag(sum, OWN_IS_INFERRED)) {
        life->inferred_ns = sum_has_flag(sum, OWN_IS_DRAWN) ? 0 : life->inferred_ns;
        return;
    }
    part.activity = ACTIVITY_INFERRED;
    part.borrowed_worth_ns = 2 * life->inferred_ns + (double)part.net_ns;
    life->inferred_ns += (double)part.net_ns;
    send(totals, part, FEEDS_THREAD_TIMES);
}

static int take_times(struct sum_totals *totals, const struct sum *sum)
{
    const struct thread *thread = sum->span.thread;
    const uint64_t *values = sum->record.values;
    uint64_t start = values[OWN_START];
    uint64_t end = values[OWN_END];
    struct life *life = TABLE_OBTAIN(&totals->lives, struct life, &(uint64_t){thread->index});
    if (!life)
        return -ENOMEM;
    *life = (struct life){life->index,
                          thread,
                          life->thread && life->start < start ? life->start : start,
                          at_least(life->end, end),
                          life->inferred_ns,
                          life->serves_tcp};

    saturating_add(&totals->running_ns, values[OWN_RUNNING_NS]);
    send_activity(totals, thread, ACTIVITY_RUNNING, start, end, values[OWN_RUNNING_NS]);
    send_activity(totals, thread, ACTIVITY_RECLAIM, start, end, sum_culprit(sum, OWN_RECLAIM).ns);
    if (sum_has_flag(sum, OWN_SERVES_TCP) && !life->serves_tcp)
        send(totals, (struct span){.thread = thread}, FEEDS_TCP_SERVERS);
    life->serves_tcp |= sum_has_flag(sum, OWN_SERVES_TCP);
    struct span parts[MAX_WAIT_PARTS];
    for (size_t i = 0, count = sum_wait_parts(sum, parts); i < count; i++) {
        bool is_stall = activity_is_stall(parts[i].activity);
        bool is_listed = is_stall && sum_is_one_wait(sum) && !comes_again_whole(sum);
        send(totals, parts[i], FEEDS_THREAD_TIMES | (is_listed ? FEEDS_SLOWEST : 0));
        if (is_stall && !sum_is_one_wait(sum)) {
            uint64_t *hidden_ns = &totals->longest_hidden_ns[span_stall_class(&parts[i])];
            *hidden_ns =
                at_least(*hidden_ns, parts[i].net_ns < values[OWN_MAX_NS] ? parts[i].net_ns : values[OWN_MAX_NS]);
        }
        if (parts[i].activity == ACTIVITY_RUN_QUEUE)
            send_run_queue_causes(totals, sum, &parts[i]);
        else if (parts[i].call == CALL_FUTEX)
            send_inferred(totals, life, sum, parts[i]);
    }
    return 0;
}

/* An upper bound, from the histogram's buckets. */
static uint64_t second_longest_ns(const struct sum_details *sum)
{
    uint64_t count = 0;
    for (size_t i = sum->bucket_count; i--;) {
        uint64_t ceiling_ns = histogram_floor(sum->buckets[i].bucket) + histogram_width(sum->buckets[i].bucket) - 1;
        if ((count += sum->buckets[i].count) > 1)
            return ceiling_ns < sum->max_ns ? ceiling_ns : sum->max_ns;
    }
    return 0;
}

static void add_to_row(const struct sum *sum)
{
    const struct span *span = &sum->span;
    struct offcpu_row *row = (struct offcpu_row *)span->row;
    struct row_details *details = details_of_row(row);
    row->samples += sum->has_stack;
    saturating_add(&row->count, span->count);
    saturating_add(&row->total_ns, span_listed_ns(span));
    saturating_add(&row->off_cpu_ns, span->delays_thread ? span->net_ns : 0);
    row->max_ns = at_least(row->max_ns, span->count ? sum->details.max_ns : 0);
    saturating_add(&details->summed_ns, sum->has_stack || sum_has_flag(sum, OWN_IS_OPEN) ? 0 : span_listed_ns(span));
    details->drawn_count += sum_has_flag(sum, OWN_IS_DRAWN);
}

static void take_intervals(struct sum_totals *totals, const struct sum *sum)
{
    const struct span *span = &sum->span;
    unsigned feeds = sum->is_after_end ? 0 : FEEDS_THREAD_TIMES;
    if (span->wait || !sum_has_flag(sum, OWN_GOES_ON)) {
        add_to_row(sum);
        feeds |= FEEDS_TOTALS | FEEDS_FAILURES | (span->count ? FEEDS_LENGTHS : 0);
    }
    send(totals, *span, feeds);
    if (comes_again_whole(sum))
        return;

    /* Only the longest of a sum is known by itself. */
    struct span longest = *span;
    struct lock_wait longest_wait;
    longest.place.time = sum->details.max_at;
    longest.net_ns = at_most(sum->details.max_ns, span->net_ns);
    if (span->wait) {
        longest_wait = *span->wait;
        longest_wait.total_ns = sum->details.max_ns;
        longest.wait = &longest_wait;
    }
    send(totals, longest, FEEDS_SLOWEST);
    uint64_t *hidden_ns = &totals->longest_hidden_ns[span->row->kind];
    *hidden_ns = at_least(*hidden_ns, second_longest_ns(&sum->details));
}

enum sum_result sum_totals_read(const struct sum_totals *totals, struct sum *sum, const struct event *event)
{
    enum sum_result result = sum_read(sum, event, totals->catalog, totals->rows);
    if (result != SUM_IS_READ || !sum->span.wait)
        return result;
    sum_cut_lock_wait(sum, totals->status.values[OWN_START], *totals->cut_at ? *totals->cut_at : UINT64_MAX);
    totals->lock_describer.describe(totals->lock_describer.context, event, sum);
    return result;
}

int sum_totals_take(struct sum_totals *totals, const struct event *event)
{
    /* The first record is a status, which tells the version. */
    if (event->info->own->event != OWN_EVENT_STATUS && !sum_totals_are_readable(totals))
        return 0;
    if (own_event_is_for_requests(event->info->own->event)) {
        enum sum_result result = request_totals_take(&totals->requests, event, totals->catalog, &totals->sink);
        totals->invalid_count += result == SUM_IS_INVALID;
        return result == SUM_LACKS_MEMORY ? -ENOMEM : 0;
    }
    struct sum sum;
    enum sum_result result = sum_totals_read(totals, &sum, event);
    totals->invalid_count += result == SUM_IS_INVALID;
    if (result == SUM_IS_STATUS && event->info->own->event == OWN_EVENT_LOCK_STATUS) {
        lock_totals_take_status(&totals->locks, &sum.record);
    } else if (result == SUM_IS_STATUS && (!totals->status_time || sum.record.values[OWN_FORMAT_VERSION] ==
                                                                       totals->status.values[OWN_FORMAT_VERSION])) {
        totals->status = sum.record;
        totals->status_time = event->place.time;
    }
    if (result != SUM_IS_READ)
        return result == SUM_LACKS_MEMORY ? -ENOMEM : 0;

    if (sum.kind == OWN_KIND_WAKEUP)
        return 0;
    totals->longest_ns = at_least(totals->longest_ns, saturating_difference(event->place.time, sum.span.place.time));
    if (sum.kind == OWN_KIND_TIMES)
        return sum.is_after_end ? 0 : take_times(totals, &sum);
    if (sum.span.wait)
        lock_totals_take(&totals->locks, sum.span.wait, sum.span.net_ns);
    if (sum.kind == OWN_KIND_HARDIRQ)
        saturating_add(&totals->hardirq_count, sum.span.count);
    if (sum.details.vector == FIRST_COUNTER + MACHINE_UNTRACED_RAISES)
        saturating_add(&totals->untraced_raises, sum.span.count);
    if (sum.span.row)
        take_intervals(totals, &sum);
    else
        send(totals, sum.span, FEEDS_MACHINE);
    return 0;
}

/* A file that was cut can have records after its last status. */
static uint64_t end_of(const struct sum_totals *totals, uint64_t last_record)
{
    return has_flag(totals, OWN_IS_LAST) ? totals->status_time : at_least(totals->status_time, last_record);
}

/*
 * A finished recording ends with a record for each living thread. There `open_end` is 0, and a thread's life ends with
 * its last record: it has left the cgroup, or its exit was lost. In an unfinished file a silent thread may be asleep,
 * so it lives until `open_end`, even if it has no record at all.
 */
static void send_life(const struct sum_totals *totals, const struct thread *thread, uint64_t open_end)
{
    const struct life *life = table_find(&totals->lives, &(uint64_t){thread->index});
    if (!life && (thread->tid <= 0 || !thread->name || thread->ended_at))
        return;
    uint64_t start = life ? life->start : at_least(thread->first_run.time, totals->status.values[OWN_START]);
    uint64_t end = at_least(thread->ended_at ? thread->ended_at : open_end, life ? life->end : 0);
    send_activity(totals, thread, ACTIVITY_ALIVE, start, end, saturating_difference(end, start));
}

static enum bias bias_of(const struct sum_totals *totals, const struct offcpu_row *row)
{
    if (row->kind == OFFCPU_LOCK)
        return totals->locks.coverage.delayed_lock ? BIAS_DISTURBED : BIAS_NONE;
    bool is_timer = strcmp(row->name, "local_timer") == 0 || strcmp(row->name, "arch_timer") == 0;
    if (is_timer && has_flag(totals, OWN_CLOCK_IS_TIMER))
        return BIAS_OWN_CLOCK;
    return row->count && row->total_ns / row->count < SHORT_INTERVAL_NS ? BIAS_HOOKS : BIAS_NONE;
}

void sum_totals_finish(const struct sum_totals *totals, const struct threads *threads, bool is_damaged)
{
    bool is_whole = !is_damaged && has_flag(totals, OWN_IS_LAST);
    for (size_t i = 0; i < threads->all.count && sum_totals_are_readable(totals); i++)
        send_life(totals, ((struct thread **)threads->all.items)[i], is_whole ? 0 : end_of(totals, threads->end));
    const struct offcpu_row *row;
    for (size_t i = 0; (row = rows_at(totals->rows, i)); i++)
        details_of_row(row)->bias = bias_of(totals, row);
}

/* A softirq raised outside any traced hardirq reveals an untraced one. A few are normal, as from a thermal sensor. */
static bool misses_hardirqs(const struct sum_totals *totals)
{
    return totals->untraced_raises > HARMLESS_UNTRACED_RAISES + totals->hardirq_count / 1000;
}

void sum_totals_cover(const struct sum_totals *totals, struct coverage *coverage)
{
    if (!sum_totals_are_readable(totals))
        return;
    coverage->end = end_of(totals, coverage->end);
    coverage->start =
        totals->status.values[OWN_START] < coverage->end ? totals->status.values[OWN_START] : coverage->end;
    coverage->measures_kind[OFFCPU_SOFTIRQ] = coverage->measures_kind[OFFCPU_HARDIRQ] = true;
    coverage->measures_kind[OFFCPU_LOCK] = totals->locks.coverage.is_counted;
    coverage->locks = totals->locks.coverage;
    coverage->has_switches = coverage->has_wait_reasons = coverage->has_sums = true;
    coverage->has_blocked = sum_totals_have_blame(totals);
    coverage->has_requests = totals->requests.has_status;
    coverage->lacks_requests = coverage->lacks_records || request_totals_are_incomplete(&totals->requests);
    coverage->lacks_ticks = totals->status.values[OWN_LOST_SAMPLES];
    coverage->wall_clock_offset = totals->status.values[OWN_WALL_TIME]
                                      ? totals->status.values[OWN_WALL_TIME] - totals->status.values[OWN_START]
                                      : 0;
    coverage->misses_hardirqs = misses_hardirqs(totals);
    coverage->has_all_threads = has_flag(totals, OWN_HAS_ALL_THREADS) && !has_flag(totals, OWN_MISSES_CPUS);
    memcpy(coverage->longest_hidden_ns, totals->longest_hidden_ns, sizeof(coverage->longest_hidden_ns));
}

void sum_totals_note_threshold(const struct sum_totals *totals, enum own_kind kind, struct messages *messages)
{
    static const char *const names[] = {"softirqs", "hardirqs", "waits", [OWN_KIND_LOCK] = "lock waits"};
    const uint64_t *values = totals->status.values;
    uint64_t highest_ns = kind == OWN_KIND_LOCK ? totals->locks.highest_slow_ns : values[OWN_SOFTIRQ_SLOW_NS + kind];
    if (highest_ns > values[OWN_SLOW_NS])
        messages_add(messages, OFFCPU_NOTE,
                     "Too many %s took over %.10g us to record each with its stack, so at times the threshold rose, to "
                     "at most %.10g us. The totals have all of them.",
                     names[kind], (double)values[OWN_SLOW_NS] / 1e3, (double)highest_ns / 1e3);
}

void sum_totals_warn(const struct sum_totals *totals, struct messages *messages)
{
    const uint64_t *values = totals->status.values;
    if (values[OWN_FORMAT_VERSION] > OWN_VERSION) {
        messages_add(messages, OFFCPU_WARNING,
                     "The recording has format %" PRIu64
                     ", and this release reads up to format %d. Upgrade hotspot-softirq.",
                     values[OWN_FORMAT_VERSION], OWN_VERSION);
        return;
    }
    if (values[OWN_FORMAT_VERSION] && values[OWN_FORMAT_VERSION] < OWN_VERSION) {
        messages_add(messages, OFFCPU_WARNING,
                     "The recording has format %" PRIu64
                     ", which no release has written or reads, so it gives no figures. Record it anew.",
                     values[OWN_FORMAT_VERSION]);
        return;
    }
    if (!sum_totals_are_readable(totals)) {
        messages_add(messages, OFFCPU_WARNING, "The recording lacks its first record, so it gives no figures.");
        return;
    }
    if (!has_flag(totals, OWN_IS_LAST))
        messages_add(
            messages, OFFCPU_WARNING,
            "The recording was not finished. The figures hold for the time that was saved, and waits that were "
            "open at its end count as unknown.");
    if (values[OWN_LOST_THREADS])
        messages_add(messages, OFFCPU_WARNING,
                     "There were more threads than the recorder can follow, so the totals are lower bounds.");
    if (values[OWN_LOST_SAMPLES])
        messages_add(messages, OFFCPU_WARNING,
                     "The recorder lost %" PRIu64
                     " stacks, clock samples and mappings. No total needs them, but slow intervals "
                     "can lack their own stacks, and functions their names.",
                     values[OWN_LOST_SAMPLES]);
    if (misses_hardirqs(totals))
        messages_add(messages, OFFCPU_WARNING,
                     "Some hardirqs of this machine have no tracepoint, as those of Hyper-V. Their own time counts as "
                     "whatever they interrupted, so hardirq time is a lower bound. Their softirqs are measured.");
    if (has_flag(totals, OWN_LACKS_WAIT_STACKS))
        messages_add(messages, OFFCPU_WARNING, "The waits have no stacks. Those need Linux 6.16, or kprobes.");
    if (has_flag(totals, OWN_LACKS_OPEN_STACKS))
        messages_add(messages, OFFCPU_NOTE,
                     "Waits that were open at the end have no stacks of their own. Those need Linux 5.18.");
    if (has_flag(totals, OWN_LACKS_TCP_HOOKS))
        messages_add(messages, OFFCPU_NOTE, "The kernel lacks TCP's tracepoints, so the recording has no requests.");
    if (totals->unsure_ns)
        messages_add(
            messages, OFFCPU_NOTE,
            "Java threads were parked for %.3g s in methods without a known name. That counts as idle, but can "
            "be a wait for a ReentrantLock. To tell, use -XX:+PreserveFramePointer, and run `jcmd PID "
            "Compiler.perfmap` before recording.",
            (double)totals->unsure_ns / 1e9);
    if (has_flag(totals, OWN_MISSES_CPUS))
        messages_add(messages, OFFCPU_NOTE,
                     "Not every CPU was recorded. A thread's time on the others, and its waits for them, are unknown.");
    sum_totals_note_threshold(totals, OWN_KIND_SOFTIRQ, messages);
    sum_totals_note_threshold(totals, OWN_KIND_HARDIRQ, messages);
    sum_totals_note_threshold(totals, OWN_KIND_LOCK, messages);
    lock_totals_warn(&totals->locks, messages);
}
