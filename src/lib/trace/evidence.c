#include "trace/evidence.h"

#include "base/saturate.h"
#include "decode/frames.h"
#include "trace/handlernames.h"

void evidence_note(struct second_pass *pass, const struct span *span, enum doing_type type)
{
    if (inquiry_wants(&pass->inquiry, span->thread, span->place.time, span->end))
        inquiry_take(&pass->inquiry, (const struct doing[]){doing_of(span, type)});
}

bool evidence_wants_tick(struct second_pass *pass, const struct event *tick)
{
    return inquiry_wants(&pass->inquiry, tick->thread, tick->place.time, saturating_sum(tick->place.time, 1));
}

static enum tick_work memory_work_of(const struct offcpu_record *record)
{
    static const char *const reclaim[] = {"try_to_free_pages", "try_to_free_mem_cgroup_pages", "compact_zone", NULL};
    static const char *const faults[] = {"filemap_fault", "do_swap_page", NULL};
    for (size_t depth = 0; depth < record->kernel_frame_count; depth++) {
        const char *name = frame_name(record, depth);
        if (is_one_of(name, reclaim) || is_one_of(name, faults))
            return is_one_of(name, reclaim) ? TICK_IN_RECLAIM : TICK_IN_MAJOR_FAULT;
    }
    return TICK_IN_OTHER_WORK;
}

void evidence_note_tick(struct second_pass *pass, const struct context *context, const struct offcpu_row *softirq)
{
    const struct event *event = &pass->event;
    struct doing tick =
        doing_of(&(struct span){.row = softirq,
                                .place = event->place,
                                .thread = threads_counterpart(&pass->first->threads, event->thread),
                                .stack = second_pass_stack(pass, NULL, softirq ? context->inner_frames : 0),
                                .net_ns = tick_weight(event, &pass->first->catalog)},
                 DOING_TICK);
    if (!softirq)
        tick.work = memory_work_of(event->record);
    else if (strcmp(handler_of(event->record, context->inner_frames, context->vector), NETFILTER_HANDLER) == 0)
        tick.work = TICK_IN_NETFILTER;
    inquiry_take(&pass->inquiry, &tick);
}

void evidence_note_sum(struct second_pass *pass, const struct sum *sum)
{
    const uint64_t *values = sum->record.values;
    struct span span = sum->span;
    if (span.row) {
        span.stack = sum->has_stack ? second_pass_stack(pass, span.row, 0) : OFFCPU_EMPTY_STACK;
        evidence_note(pass, &span, DOING_INTERRUPT);
        return;
    }
    span.net_ns = values[OWN_RUNNING_NS];
    evidence_note(pass, &span, DOING_ON_CPU);
    span.net_ns = at_most(sum_culprit(sum, OWN_NET_RX).ns, values[OWN_RUN_QUEUE_NS]);
    if (!span.net_ns || !sum_is_one_wait(sum))
        return;
    span.place.time = span.end - values[OWN_RUN_QUEUE_NS];
    span.activity = ACTIVITY_RUN_QUEUE;
    span.stack = sum->has_stack ? second_pass_stack(pass, NULL, 0) : OFFCPU_EMPTY_STACK;
    span.blame.by = threads_culprit(&pass->threads, (struct culprit_key){.name = vector_name(NET_RX)});
    evidence_note(pass, &span, DOING_BEHIND_NET_RX);
}

void evidence_advance(struct second_pass *pass, uint64_t time)
{
    const struct first_pass *first = pass->first;
    if (time <= inquiry_horizon(&pass->inquiry))
        return;
    const struct coverage coverage = first_pass_coverage(first);
    /* Other recorders let the kernel vary the clock's period, or throttle it. */
    bool has_steady_clock = coverage.has_sums && first->ticks.count && !coverage.lacks_ticks && !coverage.lacks_records;
    pass->inquiry.clock =
        (struct clock_facts){has_steady_clock ? coverage.ns_per_tick_weight : 0, first->ticks.largest_weight,
                             coverage.is_clock_maskable, coverage.has_sums};
    inquiry_advance(&pass->inquiry, time);
}
