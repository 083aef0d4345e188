#include "trace/secondpass.h"

#include "base/saturate.h"
#include "trace/evidence.h"

#include <errno.h>
#include <stdlib.h>

int second_pass_init(struct second_pass *pass, struct first_pass *first, unsigned kinds,
                     const struct second_pass_observer *observer)
{
    *pass = (struct second_pass){.first = first, .source = first->source, .kinds = kinds, .observer = *observer};
    threads_declare(&pass->threads, &first->threads.declared);
    pass->insides = (struct insides){.sink = {observer->context, observer->take_span}};
    pass->inquiry = (struct inquiry){pass->insides.sink, .suspects = &first->suspects, .threads = &first->threads};
    pass->state = calloc(1, pass->source->second.state_size);
    if (!pass->state)
        return -ENOMEM;
    pass->source->second.init(pass);
    return 0;
}

void second_pass_deinit(struct second_pass *pass)
{
    if (pass->state)
        pass->source->second.deinit(pass);
    free(pass->state);
    threads_deinit(&pass->threads);
    insides_deinit(&pass->insides);
    inquiry_deinit(&pass->inquiry);
}

static offcpu_stack current_stack(const struct second_pass *pass, size_t skipped_frames)
{
    return pass->observer.current_stack(pass->observer.context, skipped_frames);
}

static bool finds_insides(const struct second_pass *pass)
{
    return pass->observer.current_inside && pass->first->catalog.clock && second_pass_charges(pass, OFFCPU_SOFTIRQ);
}

static struct softirq_place current_place(const struct second_pass *pass, const struct context *context)
{
    return softirq_place_of(pass->event.record, context, current_stack(pass, context->inner_frames + 1));
}

offcpu_stack second_pass_stack(struct second_pass *pass, const struct offcpu_row *row, size_t skipped_frames)
{
    offcpu_stack stack = current_stack(pass, skipped_frames);
    if (!row || row->kind != OFFCPU_SOFTIRQ || !finds_insides(pass) || insides_know_stack(&pass->insides, stack))
        return stack;
    const struct context context = context_of(&pass->event);
    if (stack && context.type == CONTEXT_SOFTIRQ)
        pass->out_of_memory |= insides_note_stack(&pass->insides, stack, current_place(pass, &context)) != 0;
    return stack;
}

void second_pass_send(void *context, const struct span *span)
{
    struct second_pass *pass = context;
    if (span->activity == ACTIVITY_RECLAIM || (span->feeds & FEEDS_STACKS && activity_is_wait(span->activity)))
        evidence_note(pass, span, span->activity == ACTIVITY_RECLAIM ? DOING_RECLAIM : DOING_WAIT);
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

bool second_pass_wants_tick(struct second_pass *pass, const struct event *event)
{
    return event_is_tick(event) && (pass->wants_running || finds_insides(pass) || evidence_wants_tick(pass, event));
}

static bool counts_as_running(const struct second_pass *pass, const struct context *context, enum tick_place place)
{
    if (place == TICK_OUTSIDE_INTERVALS)
        return true;
    if (context->type == CONTEXT_SOFTIRQ || context->type == CONTEXT_HARDIRQ)
        return !second_pass_charges(pass, context->type == CONTEXT_SOFTIRQ ? OFFCPU_SOFTIRQ : OFFCPU_HARDIRQ);
    return place != TICK_IN_INTERVAL;
}

int second_pass_take_tick(struct second_pass *pass, const struct context *context, enum tick_place place)
{
    const struct event *event = &pass->event;
    uint64_t weight = tick_weight(event, &pass->first->catalog);
    if (pass->wants_running && counts_as_running(pass, context, place))
        second_pass_send(pass,
                         &(struct span){SPAN_SAMPLE, FEEDS_STACKS, .activity = ACTIVITY_RUNNING, .place = event->place,
                                        .thread = threads_counterpart(&pass->first->threads, event->thread),
                                        .stack = current_stack(pass, 0), .net_ns = weight});

    const char *name = context->type == CONTEXT_SOFTIRQ && !context->is_in_perf ? vector_name(context->vector) : NULL;
    const struct offcpu_row *row = name ? rows_find(&pass->first->rows, OFFCPU_SOFTIRQ, name) : NULL;
    if (evidence_wants_tick(pass, event))
        evidence_note_tick(pass, context, row);
    if (!row || !finds_insides(pass))
        return 0;
    return insides_add_sample(
        &pass->insides, row, current_place(pass, context),
        (struct inside_sample){pass->observer.current_inside(pass->observer.context, context->inner_frames),
                               saturating_round((double)weight * pass->first->ns_per_tick_weight)});
}

int second_pass_feed(struct second_pass *pass, const struct offcpu_record *record)
{
    bool failed = !pass->state ||
                  event_decode(&pass->event, &pass->first->catalog, &pass->first->rows, &pass->threads, record) ||
                  pass->source->second.take(pass, &pass->event) || pass->out_of_memory;
    if (!failed && pass->threads.end > inquiry_horizon(&pass->inquiry))
        evidence_advance(pass, saturating_difference(pass->threads.end, second_pass_lag_ns(pass)));
    return failed || pass->inquiry.out_of_memory ? -ENOMEM : 0;
}

int second_pass_finish(struct second_pass *pass)
{
    if (!pass->state)
        return -ENOMEM;
    if (pass->first->threads.knows_extent)
        pass->threads.end = pass->first->threads.end;
    pass->source->second.finish(pass);
    evidence_advance(pass, UINT64_MAX);
    return pass->out_of_memory || pass->inquiry.out_of_memory ? -ENOMEM : 0;
}

void second_pass_note_borrowed_stacks(const struct second_pass *pass, struct messages *messages)
{
    if (pass->state)
        pass->source->second.note_borrowed_stacks(pass, messages);
}

uint64_t second_pass_lag_ns(const struct second_pass *pass)
{
    return pass->source->second.lag_ns(pass);
}
