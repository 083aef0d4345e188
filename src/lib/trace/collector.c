/* The source that reads the BPF collector's records. The kernel has paired and summed them already. */
#include "base/saturate.h"
#include "sums/stacks.h"
#include "sums/totals.h"
#include "trace/evidence.h"
#include "trace/tickspans.h"
#include "trace/warnings.h"

#include <errno.h>

/* First pass, whose state is a struct sum_totals */

static void describe_lock(void *context, const struct event *event, struct sum *sum)
{
    struct first_pass *pass = context;
    if (consumer_wants(pass->consumer, OFFCPU_LOCK))
        lock_sites_describe(&pass->consumer->lock_sites, event, &pass->threads, pass->catalog.big_endian, sum);
}

static void init_totals(struct first_pass *pass, const struct offcpu_recording *recording)
{
    struct sum_totals *totals = pass->state;
    *totals = (struct sum_totals){
        {pass, first_pass_send}, {pass, describe_lock}, &pass->catalog, &pass->rows, .cut_at = &pass->cut_at};
    bool has_locks = own_has_event(recording, OWN_EVENT_LOCKS);
    pass->contents = (struct contents){.has_intervals = true,
                                       .has_hardirqs = true,
                                       .has_locks = has_locks,
                                       .has_counted_locks = has_locks,
                                       .has_wait_stacks = true,
                                       .lacks_switches = true};
}

static void deinit_totals(struct first_pass *pass)
{
    sum_totals_deinit(pass->state);
}

static int add_to_totals(struct first_pass *pass, struct event *event)
{
    if (event->type == EVENT_OWN)
        return sum_totals_take(pass->state, event);
    if (!event_is_tick(event))
        return 0;
    if (pass->contents.has_locks)
        untraced_spins_count(&pass->untraced_spins, event, tick_weight(event, &pass->catalog));
    send_tick(pass, event, NULL);
    return 0;
}

static int finish_totals(struct first_pass *pass)
{
    const struct sum_totals *totals = pass->state;
    pass->quality[OFFCPU_BAD_PAYLOAD] += totals->invalid_count;
    bool is_damaged = pass->lacks_records || totals->invalid_count;
    pass->lacks_records |= totals->status.values[OWN_LOST_THREADS] != 0;
    pass->ns_per_tick_weight = ticks_ns_per_weight(&pass->ticks, &pass->catalog, totals->running_ns);
    if (pass->contents.has_locks)
        untraced_spins_subtract(&pass->untraced_spins, &totals->locks, pass->ns_per_tick_weight);
    first_pass_close_rows(pass, lock_totals_lack_waits(&totals->locks));
    sum_totals_finish(totals, &pass->threads, is_damaged);

    sum_totals_warn(totals, &pass->messages);
    sum_totals_note_threshold(totals, OWN_KIND_TIMES, &pass->wait_messages);
    request_totals_warn(&totals->requests, &pass->request_messages);
    warn_about_gaps(pass, own_cure_for_losses(totals->status.values[OWN_FLAGS]));
    if (totals->locks.coverage.is_counted)
        warn_about_lock_waits(pass, false, totals->locks.unfinished_count);
    return 0;
}

static void cover(const struct first_pass *pass, struct coverage *coverage)
{
    coverage->has_modes = pass->catalog.clock;
    sum_totals_cover(pass->state, coverage);
}

/* Second pass, whose state is a struct sum_stacks */

static void init_stacks(struct second_pass *pass)
{
    struct sum_stacks *stacks = pass->state;
    stacks->sink = (struct span_sink){pass, second_pass_send};
    stacks->shares.threads = sum_totals_have_blame(pass->first->state) ? &pass->threads : NULL;
}

static void deinit_stacks(struct second_pass *pass)
{
    sum_stacks_deinit(pass->state);
}

/* The kernel's part of a mutex's release is always the same. */
static int take_wakeup(struct second_pass *pass, const struct event *event, const struct sum *sum)
{
    struct sum_stacks *stacks = pass->state;
    size_t skipped_frames = sum->record.values[OWN_LOCK_ADDRESS] ? event->record->kernel_frame_count : 0;
    return wakeups_add(&stacks->shares.wakeups, sum, event->cost, second_pass_stack(pass, NULL, skipped_frames))
               ? 0
               : -ENOMEM;
}

static int take_sum(struct second_pass *pass, const struct event *event)
{
    const struct sum_totals *totals = pass->first->state;
    if (!sum_totals_are_readable(totals))
        return 0;
    struct sum sum;
    enum sum_result result = sum_totals_read(totals, &sum, event);
    if (result != SUM_IS_READ)
        return result == SUM_LACKS_MEMORY ? -ENOMEM : 0;
    bool is_wanted = sum.kind == OWN_KIND_TIMES || sum.kind == OWN_KIND_WAKEUP
                         ? pass->wants_waits
                         : sum.span.row && second_pass_charges(pass, sum.span.row->kind);
    bool is_in_incident = (sum.span.row || sum.kind == OWN_KIND_TIMES) &&
                          inquiry_wants(&pass->inquiry, sum.span.thread, sum.span.place.time, sum.span.end);
    if (!is_wanted && !is_in_incident)
        return 0;
    sum.span.thread = threads_counterpart(&pass->first->threads, sum.span.thread);
    if (is_in_incident)
        evidence_note_sum(pass, &sum);
    if (!is_wanted)
        return 0;
    if (sum.kind == OWN_KIND_WAKEUP)
        return take_wakeup(pass, event, &sum);
    bool has_frames = sum.has_stack || sum.span.wait;
    return sum_stacks_add(pass->state, &sum,
                          has_frames ? second_pass_stack(pass, sum.span.row, 0) : OFFCPU_EMPTY_STACK);
}

static enum tick_place place_of_tick(const struct first_pass *first, const struct event *tick,
                                     const struct context *context)
{
    const struct sum_totals *totals = first->state;
    /* The collector's intervals leave out the time of its own programs. */
    if (context->is_in_perf)
        return TICK_OUTSIDE_INTERVALS;
    bool has_all_locks = first->contents.has_locks && !totals->locks.coverage.is_filtered;
    return has_all_locks && is_in_traced_spin(&first->untraced_spins, tick->record) ? TICK_IN_INTERVAL
                                                                                    : TICK_BY_ITS_STACK;
}

static int find_stacks(struct second_pass *pass, struct event *event)
{
    sum_stacks_advance(pass->state, pass->threads.end);
    if (event->type == EVENT_OWN)
        return take_sum(pass, event);
    if (!second_pass_wants_tick(pass, event))
        return 0;
    const struct context context = context_of_tick(event, &pass->first->rows, NULL);
    return second_pass_take_tick(pass, &context, place_of_tick(pass->first, event, &context));
}

static void finish_stacks(struct second_pass *pass)
{
    sum_stacks_advance(pass->state, UINT64_MAX);
}

static void note_borrowed_stacks(const struct second_pass *pass, struct messages *messages)
{
    const struct sum_stacks *sums = pass->state;
    if (sums->borrowed_ns > sums->total_ns / 1000 || sums->stackless_ns > sums->total_ns / 1000)
        messages_add(messages, OFFCPU_NOTE,
                     "Some threads had too few interrupts to get a stack. %.1f%% of the interrupts' time has the "
                     "stacks of other "
                     "threads with the same name and process, and %.1f%% has none.",
                     100 * (double)sums->borrowed_ns / (double)sums->total_ns,
                     100 * (double)sums->stackless_ns / (double)sums->total_ns);
}

static uint64_t lag_ns(const struct second_pass *pass)
{
    const struct sum_totals *totals = pass->first->state;
    return saturating_sum(totals->longest_ns, MAX_SUM_WAIT_NS);
}

const struct source collector_source = {
    {sizeof(struct sum_totals), init_totals, deinit_totals, add_to_totals, finish_totals, cover},
    {sizeof(struct sum_stacks), init_stacks, deinit_stacks, find_stacks, finish_stacks, note_borrowed_stacks, lag_ns},
};
