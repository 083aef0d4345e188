#include "trace/firstpass.h"

#include "base/hot.h"
#include "base/saturate.h"

#include <errno.h>
#include <stdlib.h>

/* How far the first record can lie before perf's note of the time of day, and after it */
#define MAX_CLOCK_LAG_NS UINT64_C(1000000000)
#define MAX_SILENCE_NS (600 * MAX_CLOCK_LAG_NS)

int first_pass_init(struct first_pass *pass, const struct offcpu_recording *recording, const struct source *source,
                    struct consumer *consumer)
{
    *pass = (struct first_pass){.source = source, .consumer = consumer};
    if (catalog_init(&pass->catalog, recording) || !(pass->state = calloc(1, source->first.state_size)))
        return -ENOMEM;
    source->first.init(pass, recording);
    return 0;
}

void first_pass_deinit(struct first_pass *pass)
{
    if (pass->state)
        pass->source->first.deinit(pass);
    free(pass->state);
    table_deinit(&pass->throttles.counters);
    table_deinit(&pass->throttles.cpus);
    table_deinit(&pass->ticks.cpus);
    suspects_deinit(&pass->suspects);
    threads_deinit(&pass->threads);
    catalog_deinit(&pass->catalog);
    rows_deinit(&pass->rows);
    messages_deinit(&pass->messages);
    messages_deinit(&pass->wait_messages);
    messages_deinit(&pass->request_messages);
}

bool first_pass_needs_records(const struct first_pass *pass)
{
    bool has_wanted_waits = pass->consumer && pass->consumer->request.wants_waits && pass->catalog.has_wait_reasons;
    return pass->contents.has_intervals || pass->contents.has_estimates || has_wanted_waits;
}

void first_pass_send(void *context, const struct span *span)
{
    struct first_pass *pass = context;
    if (span->feeds & FEEDS_SLOWEST)
        spikes_count(&pass->spikes, span_stall_class(span), span->net_ns);
    if (span->feeds & FEEDS_REQUESTS)
        suspects_take_requests(&pass->suspects, span);
    if (span->feeds & FEEDS_TCP_SERVERS)
        stretches_leave_out(&pass->suspects.stretches, span->thread);
    if (!pass->consumer || span->feeds & FEEDS_TCP_SERVERS)
        return;
    if (span->feeds & FEEDS_THREAD_TIMES && pass->consumer->request.wants_wait_stacks)
        suspects_take_times(&pass->suspects, span);
    enum ticking ticking =
        span->feeds & FEEDS_SLOWEST ? ticks_during(&pass->ticks, &pass->catalog, span) : TICKING_UNKNOWN;
    if (ticking == TICKING_UNKNOWN) {
        span_send(&pass->consumer->sink, span);
        return;
    }
    struct span judged = *span;
    judged.ticking = ticking;
    span_send(&pass->consumer->sink, &judged);
}

FOR_EACH_RECORD int first_pass_feed(struct first_pass *pass, const struct offcpu_record *record)
{
    struct event event;
    if (event_decode(&event, &pass->catalog, &pass->rows, &pass->threads, record))
        return -ENOMEM;

    if (event.type == EVENT_LOST)
        pass->quality[OFFCPU_LOST_RECORDS] += record->lost;
    if (event_may_be_strangers(&pass->threads, &event))
        return 0;
    pass->sample_count += record->type == OFFCPU_SAMPLE;
    throttles_event(&pass->throttles, &event);
    pass->out_of_memory |= event_is_tick(&event) && ticks_add(&pass->ticks, &pass->catalog, &event);
    return pass->source->first.take(pass, &event) || pass->out_of_memory ? -ENOMEM : 0;
}

bool first_pass_is_lower_bound(const struct first_pass *pass)
{
    const uint64_t *quality = pass->quality;
    return pass->lacks_records || pass->has_many_orphans || throttles_tracepoint_ns(&pass->throttles) ||
           quality[OFFCPU_LOST_RECORDS] || quality[OFFCPU_LOST_INSIDE] || quality[OFFCPU_UNSEEN_SWITCH] ||
           quality[OFFCPU_OUT_OF_ORDER] || quality[OFFCPU_BAD_PAYLOAD];
}

void first_pass_close_rows(struct first_pass *pass, bool lacks_lock_waits)
{
    bool is_lower_bound = first_pass_is_lower_bound(pass);
    struct offcpu_row *row;
    for (size_t i = 0; (row = rows_at(&pass->rows, i)); i++) {
        bool lacks_waits =
            row->kind == OFFCPU_LOCK && (lacks_lock_waits || untraced_spins_affect(&pass->untraced_spins, row));
        row->is_lower_bound |= is_lower_bound || lacks_waits;
        if (is_lower_bound)
            details_of_row(row)->max_missing_ns = 0;
    }
    rows_sort(&pass->rows);
}

int first_pass_finish(struct first_pass *pass, uint64_t lost_samples)
{
    uint64_t *lost_records = &pass->quality[OFFCPU_LOST_RECORDS];
    pass->has_unplaced_losses = pass->lacks_records || lost_samples > *lost_records;
    /* PERF_RECORD_LOST and PERF_RECORD_LOST_SAMPLES count the same losses. */
    if (lost_samples > *lost_records)
        *lost_records = lost_samples;

    /* The silence after the last record is sleep only if no record is missing there. */
    struct threads *threads = &pass->threads;
    if (threads->knows_extent && !pass->has_unplaced_losses && threads->declared.end > threads->end)
        threads->end = threads->declared.end;

    bool failed = pass->source->first.finish(pass) || pass->out_of_memory || pass->messages.out_of_memory ||
                  pass->wait_messages.out_of_memory || pass->request_messages.out_of_memory;
    const struct coverage coverage = first_pass_coverage(pass);
    suspects_close(&pass->suspects, threads, coverage.start, coverage.end);
    return failed || pass->suspects.out_of_memory ? -ENOMEM : 0;
}

/*
 * perf notes the time of day as it starts. In a time namespace, it pairs that with a clock that the records do not
 * have, so a note far from the first record is ignored.
 */
static uint64_t wall_clock_offset(const struct first_pass *pass)
{
    uint64_t noted_at = pass->wall_clock.time;
    uint64_t start = pass->threads.start;
    bool fits =
        noted_at <= saturating_sum(start, MAX_CLOCK_LAG_NS) && start <= saturating_sum(noted_at, MAX_SILENCE_NS);
    return pass->wall_clock.wall_time && fits ? pass->wall_clock.wall_time - noted_at : 0;
}

struct coverage first_pass_coverage(const struct first_pass *pass)
{
    struct coverage coverage = {
        .source = pass->catalog.recorder->source,
        .rows = &pass->rows,
        .start = pass->threads.has_samples ? pass->threads.first_sample : pass->threads.end,
        .end = pass->threads.end,
        .lacks_records = first_pass_is_lower_bound(pass),
        .quality = pass->quality,
        .is_clock_maskable = !pass->ticks.has_hardirq_ticks,
        .ns_per_tick_weight = pass->ns_per_tick_weight,
        .wall_clock_offset = wall_clock_offset(pass),
    };
    pass->source->first.cover(pass, &coverage);
    return coverage;
}
