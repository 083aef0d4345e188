#include "trace/spansource.h"

void span_source_init(struct span_source *source, const struct span_request *request, const struct span_sink *sink)
{
    *source = (struct span_source){.consumer = {.request = *request, .sink = *sink}};
    struct consumer *consumer = &source->consumer;
    consumer->lock_sites.request = source->stack_names.request = &consumer->request;
    consumer->lock_sites.texts = source->stack_names.texts = &consumer->texts;
}

void span_source_deinit(struct span_source *source)
{
    second_pass_deinit(&source->second);
    stack_names_deinit(&source->stack_names);
    lock_sites_deinit(&source->consumer.lock_sites);
    texts_deinit(&source->consumer.texts);
}

unsigned span_source_kinds_for_second_pass(const struct span_source *source)
{
    unsigned kinds = 0;
    const struct offcpu_row *row;
    for (size_t i = 0; (row = rows_at(&source->first->rows, i)); i++)
        kinds |= row->method == OFFCPU_DECLINED ? 0 : 1U << row->kind;
    bool names_programs = source->consumer.request.wants_lock_sites && source->first->contents.has_counted_locks &&
                          consumer_wants(&source->consumer, OFFCPU_LOCK);
    return (kinds & source->consumer.request.kinds_with_stacks) | (names_programs ? 1U << OFFCPU_LOCK : 0);
}

static bool names_waits(const struct span_source *source)
{
    const struct span_request *request = &source->consumer.request;
    bool has_holders = request->wants_wall_stacks && source->first->threads.switches.count;
    return (source->first->contents.has_wait_stacks || has_holders) && request->wants_waits &&
           (request->wants_wait_stacks || request->wants_wall_stacks) &&
           first_pass_coverage(source->first).has_wait_reasons;
}

static bool names_running(const struct span_source *source)
{
    return source->consumer.request.wants_wall_stacks && source->first->catalog.clock;
}

static bool follows_events(const struct span_source *source)
{
    return span_source_kinds_for_second_pass(source) || names_waits(source) || names_running(source);
}

bool span_source_needs_second_pass(const struct span_source *source)
{
    return follows_events(source) ||
           (source->consumer.request.stack_records && source->consumer.request.stack_records->count);
}

static offcpu_stack current_inside(void *context, size_t frame_count)
{
    struct span_source *source = context;
    return stack_names_inside(&source->stack_names, source->second.event.record, frame_count);
}

static offcpu_stack current_stack(void *context, size_t skipped_frames)
{
    const struct span_source *source = context;
    const struct offcpu_unwinder *unwinder = &source->stack_names.unwinder;
    bool has_stack = unwinder->current_stack && source->second.event.info->has_stack;
    return has_stack ? unwinder->current_stack(unwinder->context, skipped_frames) : OFFCPU_EMPTY_STACK;
}

static void send_with_names(void *context, const struct span *span)
{
    struct span_source *source = context;
    struct span named = *span;
    if (span->feeds & FEEDS_INCIDENTS) {
        const struct site site = stack_names_of_part(&source->stack_names, span);
        named.site = &site;
        span_send(&source->consumer.sink, &named);
        return;
    }
    named.feeds &= ~(unsigned)FEEDS_SLOWEST;
    named.feeds |= span->feeds & FEEDS_SLOWEST && span->blame.by ? FEEDS_SLOWEST_CULPRITS : 0;
    if (!(named.feeds & (FEEDS_STACKS | FEEDS_BLAME | FEEDS_SLOWEST_CULPRITS)))
        return;
    struct site site = span->feeds & FEEDS_STACKS ? stack_names_site(&source->stack_names, span) : (struct site){0};
    if (span->blame.stack)
        stack_names_add_culprit(&source->stack_names, span->blame.stack, &site);
    named.site = &site;
    span_send(&source->consumer.sink, &named);
}

static const struct site *lock_site(void *source, const struct event *begin)
{
    return lock_sites_begin(&((struct span_source *)source)->consumer.lock_sites, begin);
}

void span_source_begin_second_pass(struct span_source *source, const struct offcpu_unwinder *unwinder)
{
    source->has_second_pass = true;
    source->stack_names.unwinder = unwinder ? *unwinder : (struct offcpu_unwinder){0};
    second_pass_init(
        &source->second, source->first, span_source_kinds_for_second_pass(source),
        &(struct second_pass_observer){source, current_stack, send_with_names, NULL, lock_site,
                                       source->consumer.request.wants_wall_stacks ? current_inside : NULL});
    source->follows_events = follows_events(source);
    source->second.wants_waits = names_waits(source);
    source->second.inquiry.feeds =
        names_waits(source) && source->consumer.request.wants_wait_stacks ? FEEDS_INCIDENTS : 0;
    source->second.wants_running = names_running(source);
}

int span_source_feed_second_pass(struct span_source *source, const struct offcpu_record *record)
{
    const struct offcpu_unwinder *unwinder = &source->stack_names.unwinder;
    const struct table *wanted = source->consumer.request.stack_records;
    source->second_ordinal++;
    if (wanted && unwinder->current_stack && record->type == OFFCPU_SAMPLE &&
        table_find(wanted, &source->second_ordinal)) {
        const struct site site =
            stack_names_of(&source->stack_names, unwinder->current_stack(unwinder->context, 0), NULL);
        span_send(&source->consumer.sink,
                  &(struct span){.feeds = FEEDS_SLOWEST_STACKS, .site = &site, .stack_record = source->second_ordinal});
    }
    return source->follows_events ? second_pass_feed(&source->second, record) : 0;
}

static uint64_t next_wanted_ordinal(const struct span_source *source)
{
    uint64_t next = UINT64_MAX;
    TABLE_FOR_EACH (const uint64_t, ordinal, source->consumer.request.stack_records)
        next = *ordinal > source->second_ordinal && *ordinal < next ? *ordinal : next;
    return next;
}

bool span_source_skip_in_second_pass(struct span_source *source, uint64_t record_count)
{
    if (source->follows_events || !source->consumer.request.stack_records)
        return false;
    if (source->next_wanted_ordinal <= source->second_ordinal)
        source->next_wanted_ordinal = next_wanted_ordinal(source);
    bool skips = record_count < source->next_wanted_ordinal - source->second_ordinal;
    source->second_ordinal += skips ? record_count : 0;
    return skips;
}

bool span_source_ran_out_of_memory(const struct span_source *source)
{
    return source->consumer.texts.out_of_memory || source->consumer.lock_sites.out_of_memory ||
           source->stack_names.out_of_memory;
}
