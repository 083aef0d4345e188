#include "trace/spansource.h"

#include "decode/tracking.h"
#include "trace/handlernames.h"
#include "trace/warnings.h"

#include <errno.h>
#include <string.h>

static bool has_range(const struct span_source *source)
{
    return source->request.from || source->request.to != UINT64_MAX;
}

static bool wants(const struct span_source *source, enum offcpu_kind kind)
{
    return source->request.kinds & 1U << kind;
}

/* As the second pass chooses. The current record is the exit. */
static uint64_t stack_record_of(const struct span_source *source, const struct interval *interval)
{
    const struct family *family = interval->entry.info->family;
    if (family->entry->has_stack && (interval_is_wait(interval) || !family->exit->has_stack))
        return interval->entry.ordinal;
    return family->exit->has_stack && !interval->wait.is_unfinished ? source->first->threads.ordinal : 0;
}

static void send_interval(struct span_source *source, const struct interval *interval, unsigned feeds)
{
    struct span span = interval_span(interval, feeds);
    span.thread = threads_counterpart(&source->first->threads, span.thread);
    if (span.thread->ended_at)
        span.feeds &= ~(unsigned)FEEDS_THREAD_TIMES;
    span.stack_record = stack_record_of(source, interval);
    if (span.row->kind == OFFCPU_SOFTIRQ && source->origin_of_exit != ORIGIN_UNKNOWN)
        span.origin = source->origin_of_exit;
    struct lock_wait wait;
    if (span.wait) {
        wait = lock_sites_wait(&source->lock_sites, interval);
        span.wait = &wait;
    }
    first_pass_take_span(source->first, &span);
}

static void send_cut_interval(void *source, const struct interval *interval)
{
    send_interval(source, interval, FEEDS_THREAD_TIMES);
}

void span_source_take_interval(struct span_source *source, const struct interval *interval)
{
    unsigned feeds = FEEDS_TOTALS | FEEDS_LENGTHS | FEEDS_FAILURES | FEEDS_SLOWEST;
    send_interval(source, interval, has_range(source) ? feeds : feeds | FEEDS_THREAD_TIMES);
}

void span_source_describe_lock(void *context, const struct event *event, struct sum *sum)
{
    struct span_source *source = context;
    if (wants(source, OFFCPU_LOCK))
        lock_sites_describe(&source->lock_sites, event, &source->first->threads, source->first->catalog.big_endian,
                            sum);
}

void span_source_init(struct span_source *source, const struct span_request *request, const struct span_sink *sink)
{
    *source = (struct span_source){.request = *request, .sink = *sink};
    source->lock_sites.request = source->stack_names.request = &source->request;
    source->lock_sites.texts = source->stack_names.texts = &source->texts;
    source->range_pairer =
        (struct pairer){.tracker = &source->range_threads, .observer = {source, send_cut_interval, NULL}};
}

void span_source_deinit(struct span_source *source)
{
    second_pass_deinit(&source->second);
    pairer_deinit(&source->range_pairer);
    threads_deinit(&source->range_threads);
    stack_names_deinit(&source->stack_names);
    lock_sites_deinit(&source->lock_sites);
    table_deinit(&source->raises.cpus);
    texts_deinit(&source->texts);
}

static struct span span_at(const struct event *event, enum span_type type, unsigned feeds)
{
    struct span span = {.type = type, .feeds = feeds, .place = event->place, .thread = event->thread};
    span.place.tid = event->tid;
    return span;
}

/* Sends the latency of a softirq's entry, and returns the origin that its raise shows. */
static enum softirq_origin follow_raises(struct span_source *source, const struct event *event)
{
    const struct first_pass *first = source->first;
    if (!first->catalog.raise)
        return ORIGIN_UNKNOWN;
    bool has_switches = first->threads.has_switch_records || first->catalog.has_every_sched_switch;
    enum watch watch = has_switches ? WATCH_THREADS_AND_SWITCHES : WATCH_THREADS;
    const struct raise raise = raises_event(
        &source->raises, event, threads_scope(&first->threads) == OFFCPU_SCOPE_CPU ? WATCH_WHOLE_CPUS : watch);
    if (raise.is_known) {
        struct span span = span_at(event, SPAN_INTERVAL, FEEDS_LATENCIES | FEEDS_LENGTHS);
        span.row = event->row;
        span.place.time = raise.time;
        span.end = event->place.time;
        span.net_ns = span.end - raise.time;
        span.count = 1;
        span_send(&source->sink, &span);
    }
    return raise.origin;
}

static enum softirq_origin origin_of_stack(struct span_source *source, const struct event *event)
{
    if (!event->record->kernel_frame_count)
        return ORIGIN_UNKNOWN;
    struct memo_slot *slot = stack_memo_slot(&source->origins, event->record);
    if (!slot->is_set)
        slot->number = context_of(event).origin;
    slot->is_set = true;
    return slot->number;
}

/* The exit's stack decides, else the entry's, else the raise. */
static void find_origin(struct span_source *source, struct event *event)
{
    enum softirq_origin of_raise = follow_raises(source, event);
    if ((event->type != EVENT_ENTRY && event->type != EVENT_EXIT) || event->info->family->kind != OFFCPU_SOFTIRQ)
        return;
    if (event->type == EVENT_EXIT)
        source->origin_of_exit = origin_of_stack(source, event);
    else if (!event->info->family->exit->has_stack)
        event->origin = origin_of_stack(source, event);
    if (event->origin == ORIGIN_UNKNOWN)
        event->origin = of_raise;
}

static void send_handler_sample(struct span_source *source, const struct event *event)
{
    const struct context context = pairer_context(&source->first->pairer, &source->first->rows, event);
    source->has_handler_symbols |= event->record->kernel_frame_count && context.type != CONTEXT_UNNAMED;
    const struct event *entry = pairer_open_softirq(&source->first->pairer, event);
    uint64_t vector = context.vector == UNKNOWN_VECTOR && entry ? entry->subject : context.vector;
    if (context.type != CONTEXT_SOFTIRQ || !context_vector_name(vector))
        return;

    const char *name = context.is_in_perf ? "perf's own work" : handler_of(event->record, context.inner_frames, vector);
    texts_add(&source->texts, name, strcspn(name, "."));
    struct span span = span_at(event, SPAN_SAMPLE, FEEDS_HANDLERS);
    span.handler =
        &(struct handler_sample){context_vector_name(vector), texts_take(&source->texts), context.is_in_perf};
    span.net_ns = tick_weight(event, &source->first->catalog);
    span_send(&source->sink, &span);
}

static void take_tick(struct span_source *source, const struct event *event)
{
    if (source->request.wants_handlers)
        send_handler_sample(source, event);
    if (!source->request.wants_modes)
        return;
    struct span span = span_at(event, SPAN_SAMPLE, FEEDS_MODES);
    span.activity = event->record->kernel_frame_count ? ACTIVITY_KERNEL : ACTIVITY_USER;
    span.net_ns = tick_weight(event, &source->first->catalog);
    span_send(&source->sink, &span);
}

static int pair_within_range(struct span_source *source, struct event event)
{
    /* Time 0 marks what perf found at its start. */
    uint64_t *time = &event.place.time;
    *time = *time && *time < source->request.from ? source->request.from : *time;
    *time = *time > source->request.to ? source->request.to : *time;
    threads_declare(&source->range_threads, &source->first->threads.declared);
    return track_event(&source->range_threads, &event) ? -ENOMEM : pairer_event(&source->range_pairer, &event);
}

int span_source_take_event(struct span_source *source, struct event *event)
{
    find_origin(source, event);
    if (event->type == EVENT_LOCK_BEGIN && wants(source, OFFCPU_LOCK))
        event->site = lock_sites_begin(&source->lock_sites, event);
    else if (event->type == EVENT_LOCK_RELEASE && wants(source, OFFCPU_LOCK))
        lock_sites_release(&source->lock_sites, event);
    else if (event->info && event->info->role == ROLE_CLOCK)
        take_tick(source, event);
    return has_range(source) ? pair_within_range(source, *event) : 0;
}

void span_source_finish(struct span_source *source)
{
    uint64_t end = source->first->threads.end;
    source->range_threads.end = end < source->request.to ? end : source->request.to;
    pairer_finish(&source->range_pairer, source->first->pairer.has_unplaced_losses);
    threads_finish(&source->first->threads);
    ARRAY_FOR_EACH (const struct planned_span, planned, &source->first->plan.spans) {
        struct span span = planned->span;
        span.feeds = FEEDS_TOTALS | FEEDS_THREAD_TIMES;
        span_send(&source->sink, &span);
    }
}

struct coverage span_source_coverage(const struct span_source *source)
{
    const struct first_pass *first = source->first;
    const struct catalog *catalog = &first->catalog;
    const struct family *softirqs = catalog_softirqs(catalog);
    struct coverage coverage = {
        .source = catalog->recorder->source,
        .rows = &first->rows,
        .start = first->threads.has_samples ? first->threads.first_sample : first->threads.end,
        .end = first->threads.end,
        /* Only on a whole CPU does sched_switch also show a thread's return. */
        .has_switches = first->threads.has_switch_records ||
                        (catalog->has_every_sched_switch && threads_scope(&first->threads) == OFFCPU_SCOPE_CPU),
        .lacks_records = first_pass_is_lower_bound(first),
        .misses_cpus = first->misses_cpus,
        /* A cgroup is recorded by CPU too, but without the idle task. */
        .has_all_threads = threads_scope(&first->threads) == OFFCPU_SCOPE_CPU && first->threads.has_idle_samples,
        .measures_recording_cost = softirqs && softirqs->entry && !softirqs->entry->calibration_count,
        .samples_lack_counts = first->plan.lacks_counts,
        .mean_sample_ns = first->plan.mean_ns,
        .quality = first->pairer.quality,
        /* A clock can be limited to one of the two. */
        .has_modes = catalog->clock &&
                     (catalog->has_own_events || (first->ticks.has_user_ticks && first->ticks.has_kernel_ticks)),
        .lacks_ticks =
            first->pairer.quality[OFFCPU_LOST_RECORDS] || first->throttles.clock_ns || !first->ticks.has_kernel_ticks,
        .is_clock_maskable = !first->ticks.has_hardirq_ticks,
        .ns_per_tick_weight = first->ns_per_tick_weight,
        .guesses_io = first->threads.guesses_io,
        .wall_clock_offset = first_pass_wall_clock_offset(first),
    };
    coverage.has_wait_reasons = catalog->has_wait_reasons && coverage.has_switches && !coverage.misses_cpus;
    for (size_t i = 0; i < catalog->family_count; i++)
        coverage.measures_kind[catalog->families[i].kind] |= first_pass_can_charge(first, &catalog->families[i]);
    if (first->scaler.unreported_vectors && first->scaler.measured_ns == 0)
        coverage.measures_kind[OFFCPU_SOFTIRQ] = false;
    sum_totals_cover(&first->sums, &coverage);
    return coverage;
}

unsigned span_source_kinds_for_second_pass(const struct span_source *source)
{
    unsigned kinds = 0;
    const struct offcpu_row *row;
    for (size_t i = 0; (row = rows_at(&source->first->rows, i)); i++)
        kinds |= row->method == OFFCPU_DECLINED ? 0 : 1U << row->kind;
    bool names_programs =
        source->request.wants_lock_sites && source->first->catalog.has_own_locks && wants(source, OFFCPU_LOCK);
    return (kinds & source->request.kinds_with_stacks) | (names_programs ? 1U << OFFCPU_LOCK : 0);
}

static bool names_waits(const struct span_source *source)
{
    const struct catalog *catalog = &source->first->catalog;
    bool has_stacks = catalog->has_own_events;
    for (size_t i = 0; i < catalog->info_count; i++)
        has_stacks |= catalog->infos[i].role == ROLE_SCHED_SWITCH && catalog->infos[i].has_stack;
    const struct span_request *request = &source->request;
    return has_stacks && request->wants_waits && (request->wants_wait_stacks || request->wants_wall_stacks) &&
           span_source_coverage(source).has_wait_reasons;
}

static bool names_running(const struct span_source *source)
{
    return source->request.wants_wall_stacks && source->first->catalog.clock;
}

static bool follows_events(const struct span_source *source)
{
    return span_source_kinds_for_second_pass(source) || names_waits(source) || names_running(source);
}

bool span_source_needs_second_pass(const struct span_source *source)
{
    return follows_events(source) || (source->request.stack_records && source->request.stack_records->count);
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
    if (!(span->feeds & FEEDS_STACKS))
        return;
    const struct site site = stack_names_site(&source->stack_names, span);
    struct span named = *span;
    named.site = &site;
    named.feeds &= ~(unsigned)FEEDS_SLOWEST;
    span_send(&source->sink, &named);
}

static const struct site *lock_site(void *source, const struct event *begin)
{
    return lock_sites_begin(&((struct span_source *)source)->lock_sites, begin);
}

void span_source_begin_second_pass(struct span_source *source, const struct offcpu_unwinder *unwinder)
{
    source->has_second_pass = true;
    source->stack_names.unwinder = unwinder ? *unwinder : (struct offcpu_unwinder){0};
    second_pass_init(&source->second, source->first, span_source_kinds_for_second_pass(source),
                     &(struct second_pass_observer){source, current_stack, send_with_names, NULL, lock_site,
                                                    source->request.wants_wall_stacks ? current_inside : NULL});
    source->follows_events = follows_events(source);
    source->second.wants_waits = names_waits(source);
    source->second.wants_running = names_running(source);
}

int span_source_feed_second_pass(struct span_source *source, const struct offcpu_record *record)
{
    const struct offcpu_unwinder *unwinder = &source->stack_names.unwinder;
    const struct table *wanted = source->request.stack_records;
    source->second_ordinal++;
    if (wanted && unwinder->current_stack && record->type == OFFCPU_SAMPLE &&
        table_find(wanted, &source->second_ordinal)) {
        const struct site site =
            stack_names_of(&source->stack_names, unwinder->current_stack(unwinder->context, 0), NULL);
        span_send(&source->sink,
                  &(struct span){.feeds = FEEDS_SLOWEST_STACKS, .site = &site, .stack_record = source->second_ordinal});
    }
    return source->follows_events ? second_pass_feed(&source->second, record) : 0;
}

static uint64_t next_wanted_ordinal(const struct span_source *source)
{
    uint64_t next = UINT64_MAX;
    TABLE_FOR_EACH (const uint64_t, ordinal, source->request.stack_records)
        next = *ordinal > source->second_ordinal && *ordinal < next ? *ordinal : next;
    return next;
}

bool span_source_skip_in_second_pass(struct span_source *source, uint64_t record_count)
{
    if (source->follows_events || !source->request.stack_records)
        return false;
    if (source->next_wanted_ordinal <= source->second_ordinal)
        source->next_wanted_ordinal = next_wanted_ordinal(source);
    bool skips = record_count < source->next_wanted_ordinal - source->second_ordinal;
    source->second_ordinal += skips ? record_count : 0;
    return skips;
}

bool span_source_ran_out_of_memory(const struct span_source *source)
{
    return source->texts.out_of_memory || source->raises.out_of_memory || source->lock_sites.out_of_memory ||
           source->stack_names.out_of_memory;
}
