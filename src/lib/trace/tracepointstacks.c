/* The second pass over tracepoints: gives a stack to each interval, and to each span that the first has planned. */
#include "base/hot.h"
#include "base/saturate.h"
#include "trace/evidence.h"
#include "trace/tracepoints.h"

#include <errno.h>
#include <stdlib.h>

static const struct tracepoints *first_of(const struct second_pass *pass)
{
    return pass->first->state;
}

static struct tracepoint_stacks *stacks_of(const struct second_pass *pass)
{
    return pass->state;
}

static void on_activity(void *context, const struct span *span)
{
    struct second_pass *pass = context;
    if (!pass->wants_waits || (!activity_is_wait(span->activity) && span->activity != ACTIVITY_RUNNING))
        return;
    struct span wait = *span;
    wait.feeds = (span->is_split ? 0 : FEEDS_STACKS) | (span->feeds & FEEDS_SLOWEST);
    wait.thread = threads_counterpart(&pass->first->threads, span->thread);
    if (span->activity == ACTIVITY_RUNNING)
        evidence_note(pass, &wait, DOING_ON_CPU);
    else
        second_pass_send(pass, &wait);
}

static bool charges_family(const struct second_pass *pass, const struct family *family)
{
    const struct tracepoints *first = first_of(pass);
    return family && second_pass_charges(pass, family->kind) &&
           (tracepoints_can_charge(first, family) || (family->kind == OFFCPU_SOFTIRQ && first->plan.spans.count));
}

static bool borrows_from_clock(const struct second_pass *pass, const struct family *family)
{
    return family->kind == OFFCPU_SOFTIRQ && !family->has_spare_stacks && pass->first->catalog.clock;
}

static bool borrows_stacks(const struct second_pass *pass, const struct family *family)
{
    /* The exit of a handler or a wait does not say which row its stack is for. */
    bool ends_are_named = family->naming != NAMED_BY_PAYLOAD && family->naming != NAMED_BY_LOCK_TYPE;
    return charges_family(pass, family) && family_has_both_ends(family) && !family_has_stack(family) &&
           ((family->has_spare_stacks && ends_are_named) || borrows_from_clock(pass, family));
}

static void close_entry(const struct second_pass *pass, const struct event *entry, offcpu_stack stack)
{
    if (pass->observer.closed && charges_family(pass, entry->info->family))
        pass->observer.closed(pass->observer.context, entry, stack);
}

static void pass_on(struct second_pass *pass, const struct span *span, bool borrows)
{
    if (borrows)
        pass->out_of_memory |= stack_sampler_add(&stacks_of(pass)->sampler, span) != 0;
    else
        second_pass_send(pass, span);
}

static void send_interval(struct second_pass *pass, const struct interval *interval, offcpu_stack stack)
{
    unsigned feeds = FEEDS_STACKS | FEEDS_LENGTHS | FEEDS_SLOWEST | (interval_is_wait(interval) ? FEEDS_FAILURES : 0);
    struct span span = interval_span(interval, feeds);
    span.stack = stack;
    span.thread = threads_counterpart(&pass->first->threads, span.thread);
    pass_on(pass, &span, borrows_stacks(pass, interval->entry.info->family));
}

FOR_EACH_RECORD static void on_paired(void *context, const struct interval *interval)
{
    struct second_pass *pass = context;
    const struct event *entry = &interval->entry;
    if (!charges_family(pass, entry->info->family))
        return;

    bool is_wait = interval_is_wait(interval);
    bool takes_entry_stack = is_wait ? wait_has_stack_of_begin(interval) : entry->stack;
    pass->stack_of_pair = takes_entry_stack ? entry->stack : second_pass_stack(pass, entry->row, 0);
    close_entry(pass, entry, pass->stack_of_pair);
    if (!is_wait || !table_find(&first_of(pass)->long_waits, &entry->ordinal))
        send_interval(pass, interval, pass->stack_of_pair);
}

static void send_if_long(struct second_pass *pass, const struct event *begin)
{
    struct interval wait;
    if (long_waits_find(&first_of(pass)->long_waits, begin, &wait))
        send_interval(pass, &wait, begin->stack);
}

static void on_dropped(void *context, const struct event *entry)
{
    close_entry(context, entry, entry->stack);
}

void tracepoint_stacks_init(struct second_pass *pass)
{
    struct tracepoint_stacks *stacks = stacks_of(pass);
    stacks->pairer = (struct pairer){.tracker = &pass->threads, .observer = {pass, on_paired, on_dropped}};
    stacks->sampler.sink = (struct span_sink){pass, second_pass_send};
    if (pass->first->catalog.has_wait_reasons)
        pass->threads.sink = (struct span_sink){pass, on_activity};
}

void tracepoint_stacks_deinit(struct second_pass *pass)
{
    pairer_deinit(&stacks_of(pass)->pairer);
    stack_sampler_deinit(&stacks_of(pass)->sampler);
}

/* The exit's stack is preferred: it needs no unwinding ahead of time. */
static offcpu_stack entry_stack(struct second_pass *pass, const struct event *event)
{
    if (!event->is_charged)
        return OFFCPU_EMPTY_STACK;
    /* A wait may have no end. */
    if (event->type == EVENT_LOCK_BEGIN)
        return second_pass_stack(pass, NULL, 0);
    if (event->type != EVENT_ENTRY)
        return OFFCPU_EMPTY_STACK;
    const struct family *family = event->info->family;
    bool is_only_stack = family->entry->has_stack && !family->exit->has_stack;
    return is_only_stack ? second_pass_stack(pass, event->row, 0) : OFFCPU_EMPTY_STACK;
}

static int offer_spare_stack(struct second_pass *pass, const struct event *event)
{
    if (!event->is_charged || event->type != EVENT_UNPAIRABLE || !event->info->has_stack ||
        !borrows_stacks(pass, event->info->family))
        return 0;
    bool was_charged = event->info->role == ROLE_EXIT && !pairer_is_inside(&stacks_of(pass)->pairer, event);
    return stack_sampler_offer(&stacks_of(pass)->sampler, event, second_pass_stack(pass, event->row, 0), was_charged);
}

static int offer_clock_stack(struct second_pass *pass, const struct event *event)
{
    const struct family *family = event_is_tick(event) ? catalog_softirqs(&pass->first->catalog) : NULL;
    if (!family || !borrows_stacks(pass, family))
        return 0;
    const struct context context = pairer_context(&stacks_of(pass)->pairer, &pass->first->rows, event);
    const struct clock_offer offer = {pairer_open_softirq(&stacks_of(pass)->pairer, event),
                                      borrows_from_clock(pass, family) ? event->cost : 0};
    const char *name = context.type == CONTEXT_SOFTIRQ ? vector_name(context.vector) : NULL;
    const struct offcpu_row *row = name ? rows_find(&pass->first->rows, OFFCPU_SOFTIRQ, name) : NULL;
    if (!row || (!offer.entry && !offer.weight))
        return 0;
    return stack_sampler_offer_clock(&stacks_of(pass)->sampler, event, row,
                                     second_pass_stack(pass, row, context.inner_frames), &offer);
}

static void charge_planned(struct second_pass *pass, const struct event *event)
{
    const struct plan *plan = &first_of(pass)->plan;
    for (const struct planned_span *planned;
         (planned = array_at(&plan->spans, stacks_of(pass)->next_planned, sizeof(*planned))) &&
         planned->ordinal <= event->ordinal;
         stacks_of(pass)->next_planned++) {
        if (!event->info || !second_pass_charges(pass, OFFCPU_SOFTIRQ))
            continue;
        struct span span = planned->span;
        span.feeds = FEEDS_STACKS;
        span.stack = second_pass_stack(pass, span.row, planned->skipped_frames);
        pass_on(pass, &span, !planned->has_stack && borrows_stacks(pass, event->info->family));
    }
}

static int take_tick(struct second_pass *pass, const struct event *event)
{
    if (!second_pass_wants_tick(pass, event))
        return 0;
    const struct pairer *pairer = &stacks_of(pass)->pairer;
    const struct context context = pairer_context(pairer, &pass->first->rows, event);
    bool is_in_interval = pairer_open_softirq(pairer, event) || pairer_is_waiting(pairer, event);
    return second_pass_take_tick(pass, &context, is_in_interval ? TICK_IN_INTERVAL : TICK_BY_ITS_STACK);
}

static bool stays_unpaired(const struct tracepoints *first, const struct event *entry)
{
    const struct array *unpaired = &first->unpaired_entries;
    return unpaired->count &&
           bsearch(&entry->ordinal, unpaired->items, unpaired->count, sizeof(uint64_t), compare_ordinals);
}

FOR_EACH_RECORD int tracepoint_stacks_take(struct second_pass *pass, struct event *event)
{
    stack_sampler_advance(&stacks_of(pass)->sampler, pass->threads.end);
    if (event_may_be_strangers(&pass->threads, event))
        return 0;
    if (pass->wants_waits && event->thread->wait.stack_record == event->ordinal)
        event->thread->wait.stack = second_pass_stack(pass, NULL, 0);

    pass->stack_of_pair = OFFCPU_EMPTY_STACK;
    event->is_charged = event->info && charges_family(pass, event->info->family);
    event->awaits_exit = event->type == EVENT_ENTRY && !stays_unpaired(first_of(pass), event);
    event->stack = entry_stack(pass, event);
    if (event->type == EVENT_LOCK_BEGIN && pass->observer.lock_site)
        event->site = pass->observer.lock_site(pass->observer.context, event);
    if (pairer_event(&stacks_of(pass)->pairer, event) || offer_spare_stack(pass, event) ||
        offer_clock_stack(pass, event) || take_tick(pass, event))
        return -ENOMEM;
    if (event->type == EVENT_LOCK_BEGIN && event->is_charged)
        send_if_long(pass, event);
    charge_planned(pass, event);
    return 0;
}

void tracepoint_stacks_finish(struct second_pass *pass)
{
    pairer_finish(&stacks_of(pass)->pairer, pass->first->has_unplaced_losses);
    if (pass->threads.sink.take)
        threads_finish(&pass->threads);
    stack_sampler_advance(&stacks_of(pass)->sampler, UINT64_MAX);
}

void tracepoint_stacks_note_borrowed(const struct second_pass *pass, struct messages *messages)
{
    const struct stack_sampler *sampler = &stacks_of(pass)->sampler;
    double all_ns = (double)sampler->assigned_ns + (double)sampler->stackless_ns;
    if (all_ns > 0)
        messages_add(messages, OFFCPU_NOTE,
                     "Of the time that was recorded without a stack, %.1f%% has borrowed stacks that were sampled for "
                     "the same thread and vector, so counts and maxima by stack are unknown. The rest stands under its "
                     "program counter.",
                     100 * (double)sampler->assigned_ns / all_ns);
}

uint64_t tracepoint_stacks_lag_ns(const struct second_pass *pass)
{
    const struct tracepoints *first = first_of(pass);
    const struct catalog *catalog = &pass->first->catalog;
    uint64_t lag_ns = first->longest_interval_ns;
    if (first->plan.lookback_ns > lag_ns)
        lag_ns = first->plan.lookback_ns;
    for (size_t i = 0; i < catalog->family_count; i++) {
        if (borrows_stacks(pass, &catalog->families[i]))
            return saturating_sum(lag_ns, MAX_STACK_WAIT_NS);
    }
    return lag_ns;
}
