#include "trace/secondpass.h"

#include "base/saturate.h"
#include "decode/context.h"

#include <errno.h>

static offcpu_stack current_stack(const struct second_pass *pass, size_t skipped_frames)
{
    return pass->observer.current_stack(pass->observer.context, skipped_frames);
}

static bool finds_insides(const struct second_pass *pass)
{
    return pass->observer.current_inside && pass->first->catalog.clock && pass->kinds & 1U << OFFCPU_SOFTIRQ;
}

static struct softirq_place current_place(const struct second_pass *pass, const struct context *context)
{
    return softirq_place_of(pass->event.record, context, current_stack(pass, context->inner_frames + 1));
}

/* For a stack that the time of a row may be charged to. */
static offcpu_stack stack_for(struct second_pass *pass, const struct offcpu_row *row, size_t skipped_frames)
{
    offcpu_stack stack = current_stack(pass, skipped_frames);
    if (!row || row->kind != OFFCPU_SOFTIRQ || !finds_insides(pass) || insides_know_stack(&pass->insides, stack))
        return stack;
    const struct context context = context_of(&pass->event);
    if (stack && context.type == CONTEXT_SOFTIRQ)
        pass->out_of_memory |= insides_note_stack(&pass->insides, stack, current_place(pass, &context)) != 0;
    return stack;
}

/* Every span leaves through here. */
static void send_span(void *context, const struct span *span)
{
    struct second_pass *pass = context;
    if (!span->row || span->row->kind != OFFCPU_SOFTIRQ || !finds_insides(pass)) {
        pass->observer.take_span(pass->observer.context, span);
        return;
    }
    struct span copy = *span;
    copy.feeds = FEEDS_STACKS;
    insides_send(&pass->insides, &copy);
    copy.feeds = span->feeds & FEEDS_SLOWEST;
    if (copy.feeds)
        pass->observer.take_span(pass->observer.context, &copy);
}

static void on_activity(void *context, const struct span *span)
{
    struct second_pass *pass = context;
    if (!pass->wants_waits || !activity_is_wait(span->activity))
        return;
    struct span wait = *span;
    wait.feeds = FEEDS_STACKS | (span->feeds & FEEDS_SLOWEST);
    wait.thread = threads_counterpart(&pass->first->threads, span->thread);
    send_span(pass, &wait);
}

static bool charges_kind(const struct second_pass *pass, enum offcpu_kind kind)
{
    return pass->kinds & 1U << kind;
}

bool second_pass_charges(const struct second_pass *pass, const struct family *family)
{
    const struct first_pass *first = pass->first;
    return family && charges_kind(pass, family->kind) &&
           (first_pass_can_charge(first, family) || (family->kind == OFFCPU_SOFTIRQ && first->plan.spans.count));
}

static bool borrows_from_clock(const struct second_pass *pass, const struct family *family)
{
    return family->kind == OFFCPU_SOFTIRQ && !family->has_spare_stacks && pass->first->catalog.clock;
}

static bool borrows_stacks(const struct second_pass *pass, const struct family *family)
{
    /* The exit of a handler or a wait does not say which row its stack is for. */
    bool ends_are_named = family->naming != NAMED_BY_PAYLOAD && family->naming != NAMED_BY_LOCK_TYPE;
    return second_pass_charges(pass, family) && family_has_both_ends(family) && !family_has_stack(family) &&
           ((family->has_spare_stacks && ends_are_named) || borrows_from_clock(pass, family));
}

static void close_entry(const struct second_pass *pass, const struct event *entry, offcpu_stack stack)
{
    if (pass->observer.closed && second_pass_charges(pass, entry->info->family))
        pass->observer.closed(pass->observer.context, entry, stack);
}

static void pass_on(struct second_pass *pass, const struct span *span, bool borrows)
{
    if (borrows)
        pass->out_of_memory |= stack_sampler_add(&pass->stack_sampler, span) != 0;
    else
        send_span(pass, span);
}

static void send_interval(struct second_pass *pass, const struct interval *interval, offcpu_stack stack)
{
    unsigned feeds = FEEDS_STACKS | FEEDS_LENGTHS | FEEDS_SLOWEST | (interval_is_wait(interval) ? FEEDS_FAILURES : 0);
    struct span span = interval_span(interval, feeds);
    span.stack = stack;
    span.thread = threads_counterpart(&pass->first->threads, span.thread);
    pass_on(pass, &span, borrows_stacks(pass, interval->entry.info->family));
}

static void on_paired(void *context, const struct interval *interval)
{
    struct second_pass *pass = context;
    const struct event *entry = &interval->entry;
    if (!second_pass_charges(pass, entry->info->family))
        return;

    bool is_wait = interval_is_wait(interval);
    bool takes_entry_stack = is_wait ? wait_has_stack_of_begin(interval) : entry->stack;
    pass->stack_of_pair = takes_entry_stack ? entry->stack : stack_for(pass, entry->row, 0);
    close_entry(pass, entry, pass->stack_of_pair);
    if (!is_wait || !table_find(&pass->first->long_waits, &entry->ordinal))
        send_interval(pass, interval, pass->stack_of_pair);
}

static void send_if_long(struct second_pass *pass, const struct event *begin)
{
    struct interval wait;
    if (second_pass_charges(pass, begin->info->family) && long_waits_find(&pass->first->long_waits, begin, &wait))
        send_interval(pass, &wait, begin->stack);
}

static void on_dropped(void *context, const struct event *entry)
{
    close_entry(context, entry, entry->stack);
}

void second_pass_init(struct second_pass *pass, struct first_pass *first, unsigned kinds,
                      const struct second_pass_observer *observer)
{
    *pass = (struct second_pass){.first = first, .kinds = kinds, .observer = *observer};
    threads_declare(&pass->threads, &first->threads.declared);
    pass->pairer = (struct pairer){.tracker = &pass->threads, .observer = {pass, on_paired, on_dropped}};
    pass->sum_stacks.sink = pass->stack_sampler.sink = (struct span_sink){pass, send_span};
    pass->insides = (struct insides){.sink = {observer->context, observer->take_span}};
    if (first->catalog.has_wait_reasons)
        pass->threads.sink = (struct span_sink){pass, on_activity};
}

void second_pass_deinit(struct second_pass *pass)
{
    pairer_deinit(&pass->pairer);
    threads_deinit(&pass->threads);
    stack_sampler_deinit(&pass->stack_sampler);
    sum_stacks_deinit(&pass->sum_stacks);
    insides_deinit(&pass->insides);
}

/* The exit's stack is preferred: it needs no unwinding ahead of time. */
static offcpu_stack entry_stack(struct second_pass *pass, const struct event *event)
{
    /* A wait may have no end. */
    if (event->type == EVENT_LOCK_BEGIN && second_pass_charges(pass, event->info->family))
        return current_stack(pass, 0);
    if (event->type != EVENT_ENTRY)
        return OFFCPU_EMPTY_STACK;
    const struct family *family = event->info->family;
    bool is_only_stack = family->entry->has_stack && !family->exit->has_stack;
    return is_only_stack && second_pass_charges(pass, family) ? stack_for(pass, event->row, 0) : OFFCPU_EMPTY_STACK;
}

static int offer_spare_stack(struct second_pass *pass, const struct event *event)
{
    if (event->type != EVENT_UNPAIRABLE || !event->info->has_stack || !borrows_stacks(pass, event->info->family))
        return 0;
    bool was_charged = event->info->role == ROLE_EXIT && !pairer_is_inside(&pass->pairer, event);
    return stack_sampler_offer(&pass->stack_sampler, event, stack_for(pass, event->row, 0), was_charged);
}

static int offer_clock_stack(struct second_pass *pass, const struct event *event)
{
    const struct family *family =
        event->info && event->info->role == ROLE_CLOCK ? catalog_softirqs(&pass->first->catalog) : NULL;
    if (!family || !borrows_stacks(pass, family))
        return 0;
    const struct context context = pairer_context(&pass->pairer, &pass->first->rows, event);
    const struct clock_offer offer = {pairer_open_softirq(&pass->pairer, event),
                                      borrows_from_clock(pass, family) ? event->cost : 0};
    const char *name = context.type == CONTEXT_SOFTIRQ ? vector_name(context.vector) : NULL;
    const struct offcpu_row *row = name ? rows_find(&pass->first->rows, OFFCPU_SOFTIRQ, name) : NULL;
    if (!row || (!offer.entry && !offer.weight))
        return 0;
    return stack_sampler_offer_clock(&pass->stack_sampler, event, row, stack_for(pass, row, context.inner_frames),
                                     &offer);
}

static bool is_charged_elsewhere(const struct second_pass *pass, const struct event *event, enum context_type context)
{
    if (context == CONTEXT_SOFTIRQ || context == CONTEXT_HARDIRQ)
        return charges_kind(pass, context == CONTEXT_SOFTIRQ ? OFFCPU_SOFTIRQ : OFFCPU_HARDIRQ);
    if (pass->first->catalog.has_own_locks && !pass->first->sums.locks.coverage.is_filtered)
        return is_in_traced_spin(&pass->first->untraced_spins, event->record);
    return pairer_open_softirq(&pass->pairer, event) || pairer_is_waiting(&pass->pairer, event);
}

static int take_tick(struct second_pass *pass, const struct event *event)
{
    if (!event->info || event->info->role != ROLE_CLOCK || (!pass->wants_running && !finds_insides(pass)))
        return 0;
    const struct context context = pairer_context(&pass->pairer, &pass->first->rows, event);
    uint64_t weight = tick_weight(event, &pass->first->catalog);
    /* The collector's intervals leave out its own programs. */
    bool is_in_collector = context.is_in_perf && pass->first->catalog.has_own_events;
    if (pass->wants_running && (is_in_collector || !is_charged_elsewhere(pass, event, context.type)))
        send_span(pass, &(struct span){SPAN_SAMPLE, FEEDS_STACKS, .activity = ACTIVITY_RUNNING, .place = event->place,
                                       .thread = threads_counterpart(&pass->first->threads, event->thread),
                                       .stack = current_stack(pass, 0), .net_ns = weight});

    const char *name = context.type == CONTEXT_SOFTIRQ && !context.is_in_perf ? vector_name(context.vector) : NULL;
    const struct offcpu_row *row = name ? rows_find(&pass->first->rows, OFFCPU_SOFTIRQ, name) : NULL;
    if (!row || !finds_insides(pass))
        return 0;
    return insides_add_sample(
        &pass->insides, row, current_place(pass, &context),
        (struct inside_sample){pass->observer.current_inside(pass->observer.context, context.inner_frames),
                               saturating_round((double)weight * pass->first->ns_per_tick_weight)});
}

static void charge_planned(struct second_pass *pass, const struct event *event)
{
    const struct plan *plan = &pass->first->plan;
    for (const struct planned_span *planned;
         (planned = array_at(&plan->spans, pass->next_planned, sizeof(*planned))) && planned->ordinal <= event->ordinal;
         pass->next_planned++) {
        if (!event->info || !charges_kind(pass, OFFCPU_SOFTIRQ))
            continue;
        struct span span = planned->span;
        span.feeds = FEEDS_STACKS;
        span.stack = stack_for(pass, span.row, planned->skipped_frames);
        pass_on(pass, &span, !planned->has_stack && borrows_stacks(pass, event->info->family));
    }
}

static int take_sum(struct second_pass *pass, const struct event *event)
{
    if (!sum_totals_are_readable(&pass->first->sums))
        return 0;
    struct sum sum;
    enum sum_result result =
        sum_totals_read(&pass->first->sums, &sum, event, &pass->first->catalog, &pass->first->rows);
    if (result != SUM_IS_READ)
        return result == SUM_LACKS_MEMORY ? -ENOMEM : 0;
    bool is_wanted = sum.kind == OWN_KIND_TIMES ? pass->wants_waits && sum.span.net_ns
                                                : sum.span.row && charges_kind(pass, sum.span.row->kind);
    if (!is_wanted)
        return 0;
    sum.span.thread = threads_counterpart(&pass->first->threads, sum.span.thread);
    return sum_stacks_add(&pass->sum_stacks, &sum,
                          sum.has_stack || sum.span.wait ? stack_for(pass, sum.span.row, 0) : OFFCPU_EMPTY_STACK);
}

int second_pass_feed(struct second_pass *pass, const struct offcpu_record *record)
{
    struct event *event = &pass->event;
    if (event_decode(event, &pass->first->catalog, &pass->first->rows, &pass->threads, record))
        return -ENOMEM;
    stack_sampler_advance(&pass->stack_sampler, pass->threads.end);
    if (pass->sum_stacks.oldest)
        sum_stacks_advance(&pass->sum_stacks, pass->threads.end);
    if (event->type == EVENT_OWN)
        return take_sum(pass, event) || pass->out_of_memory ? -ENOMEM : 0;

    if (event_may_be_strangers(&pass->threads, event))
        return 0;
    if (pass->wants_waits && event->thread->wait.stack_record == event->ordinal)
        event->thread->wait.stack = current_stack(pass, 0);

    pass->stack_of_pair = OFFCPU_EMPTY_STACK;
    event->stack = entry_stack(pass, event);
    if (event->type == EVENT_LOCK_BEGIN && pass->observer.lock_site)
        event->site = pass->observer.lock_site(pass->observer.context, event);
    if (pairer_event(&pass->pairer, event) || offer_spare_stack(pass, event) || offer_clock_stack(pass, event) ||
        take_tick(pass, event))
        return -ENOMEM;
    if (event->type == EVENT_LOCK_BEGIN)
        send_if_long(pass, event);
    charge_planned(pass, event);
    return pass->out_of_memory ? -ENOMEM : 0;
}

int second_pass_finish(struct second_pass *pass)
{
    if (pass->first->threads.knows_extent)
        pass->threads.end = pass->first->threads.end;
    pairer_finish(&pass->pairer, pass->first->pairer.has_unplaced_losses);
    if (pass->threads.sink.take)
        threads_finish(&pass->threads);
    stack_sampler_advance(&pass->stack_sampler, UINT64_MAX);
    sum_stacks_advance(&pass->sum_stacks, UINT64_MAX);
    return pass->out_of_memory ? -ENOMEM : 0;
}

void second_pass_note_borrowed_stacks(const struct second_pass *pass, struct messages *messages)
{
    const struct sum_stacks *sums = &pass->sum_stacks;
    if (sums->borrowed_ns > sums->total_ns / 1000 || sums->stackless_ns > sums->total_ns / 1000)
        messages_add(
            messages, OFFCPU_NOTE,
            "Some threads had too few interrupts to get a stack. %.1f%% of the time has the stacks of other threads "
            "with the same name and process, and %.1f%% has none.",
            100 * (double)sums->borrowed_ns / (double)sums->total_ns,
            100 * (double)sums->stackless_ns / (double)sums->total_ns);
    const struct stack_sampler *sampler = &pass->stack_sampler;
    double all_ns = (double)sampler->assigned_ns + (double)sampler->stackless_ns;
    if (all_ns > 0)
        messages_add(messages, OFFCPU_NOTE,
                     "Of the time that was recorded without a stack, %.1f%% has borrowed stacks that were sampled for "
                     "the same thread and vector, so counts and maxima by stack are unknown. The rest stands under its "
                     "program counter.",
                     100 * (double)sampler->assigned_ns / all_ns);
}

uint64_t second_pass_lag_ns(const struct second_pass *pass)
{
    const struct first_pass *first = pass->first;
    if (first->catalog.has_own_events)
        return saturating_sum(first->sums.longest_ns, MAX_SUM_WAIT_NS);
    uint64_t lag_ns = first->longest_interval_ns;
    if (first->plan.lookback_ns > lag_ns)
        lag_ns = first->plan.lookback_ns;
    for (size_t i = 0; i < first->catalog.family_count; i++) {
        if (borrows_stacks(pass, &first->catalog.families[i]))
            return saturating_sum(lag_ns, MAX_STACK_WAIT_NS);
    }
    return lag_ns;
}
