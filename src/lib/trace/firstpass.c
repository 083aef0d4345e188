#include "trace/firstpass.h"

#include "base/hot.h"
#include "base/saturate.h"
#include "trace/spansource.h"
#include "trace/warnings.h"

#include <errno.h>
#include <stdlib.h>

#define MATERIAL_THROTTLED_SHARE 0.01
/* How far the first record can lie before perf's note of the time of day, and after it */
#define MAX_CLOCK_LAG_NS UINT64_C(1000000000)
#define MAX_SILENCE_NS (600 * MAX_CLOCK_LAG_NS)

FOR_EACH_RECORD static void on_paired(void *context, const struct interval *interval)
{
    struct first_pass *pass = context;
    struct offcpu_row *row = interval->entry.row;
    uint64_t gross_ns = interval->end - interval->place.time;
    uint64_t listed_ns = interval_is_wait(interval) ? gross_ns : interval->net_ns;
    row->count++;
    row->total_ns += listed_ns;
    row->off_cpu_ns += interval->delays_thread ? interval->net_ns : 0;
    row->max_ns = listed_ns > row->max_ns ? listed_ns : row->max_ns;

    pass->pair_count += !interval_is_wait(interval);
    if (!pass->spans && is_long_wait(interval))
        pass->out_of_memory |= !long_waits_add(&pass->long_waits, interval);
    else if (gross_ns > pass->longest_interval_ns)
        pass->longest_interval_ns = gross_ns;
    if (pass->spans)
        span_source_take_interval(pass->spans, interval);
    else
        spikes_count(&pass->spikes, row->kind, interval->net_ns);
}

void first_pass_take_span(void *context, const struct span *span)
{
    struct first_pass *pass = context;
    if (span->feeds & FEEDS_SLOWEST)
        spikes_count(&pass->spikes, span_stall_class(span), span->net_ns);
    if (!pass->spans)
        return;
    enum ticking ticking =
        span->feeds & FEEDS_SLOWEST ? ticks_during(&pass->ticks, &pass->catalog, span) : TICKING_UNKNOWN;
    if (ticking == TICKING_UNKNOWN) {
        span_send(&pass->spans->sink, span);
        return;
    }
    struct span judged = *span;
    judged.ticking = ticking;
    span_send(&pass->spans->sink, &judged);
}

static void on_dropped(void *context, const struct event *entry)
{
    struct first_pass *pass = context;
    uint64_t *ordinal = array_append(&pass->unpaired_entries, sizeof(*ordinal));
    if (ordinal)
        *ordinal = entry->ordinal;
    else
        pass->out_of_memory = true;
}

int first_pass_init(struct first_pass *pass, const struct offcpu_recording *recording, struct span_source *spans)
{
    *pass = (struct first_pass){.spans = spans};
    pass->pairer = (struct pairer){.tracker = &pass->threads, .observer = {pass, on_paired, on_dropped}};
    if (catalog_init(&pass->catalog, recording))
        return -ENOMEM;
    scaler_init(&pass->scaler, recording, &pass->catalog, &pass->pairer, &pass->rows);
    *(pass->catalog.has_own_events ? &pass->sums.sink : &pass->threads.sink) =
        (struct span_sink){pass, first_pass_take_span};
    if (spans) {
        spans->first = pass;
        pass->sums.lock_describer = (struct lock_describer){spans, span_source_describe_lock};
    }
    return 0;
}

void first_pass_deinit(struct first_pass *pass)
{
    scaler_deinit(&pass->scaler);
    sum_totals_deinit(&pass->sums);
    table_deinit(&pass->throttles.counters);
    table_deinit(&pass->throttles.cpus);
    table_deinit(&pass->ticks.cpus);
    threads_deinit(&pass->threads);
    array_deinit(&pass->plan.spans);
    catalog_deinit(&pass->catalog);
    rows_deinit(&pass->rows);
    pairer_deinit(&pass->pairer);
    messages_deinit(&pass->messages);
    array_deinit(&pass->unpaired_entries);
    table_deinit(&pass->long_waits);
}

bool first_pass_needs_records(const struct first_pass *pass)
{
    bool has_wanted_waits = pass->spans && pass->spans->request.wants_waits && pass->catalog.has_wait_reasons;
    return pass->catalog.family_count || pass->catalog.has_own_events || pass->scaler.uses_clock || has_wanted_waits;
}

FOR_EACH_RECORD int first_pass_feed(struct first_pass *pass, const struct offcpu_record *record)
{
    struct event event;
    if (event_decode(&event, &pass->catalog, &pass->rows, &pass->threads, record))
        return -ENOMEM;

    if (event.type == EVENT_LOST)
        pass->pairer.quality[OFFCPU_LOST_RECORDS] += record->lost;
    if (event_may_be_strangers(&pass->threads, &event))
        return 0;
    pass->sample_count += record->type == OFFCPU_SAMPLE;
    if (event.type == EVENT_OWN)
        return sum_totals_take(&pass->sums, &event, &pass->catalog, &pass->rows);
    pass->skips_wait_stacks |= event.info && event.info->names_waits && event.cost > 1;
    bool is_paired = event.type == EVENT_ENTRY || event.type == EVENT_EXIT || event.type == EVENT_LOCK_BEGIN ||
                     event.type == EVENT_LOCK_END;
    pass->has_skipping_samples |= is_paired && record->period > 1;
    if (event.row && event.info) {
        event.row->samples += event.info == event.info->family->entry;
        if (!family_is_pairable(event.info->family))
            event.row->method = OFFCPU_DECLINED; /* until the scaler finds a figure */
    }
    throttles_event(&pass->throttles, &event);
    bool is_tick = event.info && event.info->role == ROLE_CLOCK;
    pass->out_of_memory |= is_tick && ticks_add(&pass->ticks, &pass->catalog, &event);
    if (is_tick && catalog_locks(&pass->catalog))
        untraced_spins_sample(&pass->untraced_spins, &pass->pairer, &event, tick_weight(&event, &pass->catalog));
    else if (is_tick && pass->catalog.has_own_locks)
        untraced_spins_count(&pass->untraced_spins, &event, tick_weight(&event, &pass->catalog));
    bool failed = (pass->spans && span_source_take_event(pass->spans, &event)) || pairer_event(&pass->pairer, &event) ||
                  scaler_event(&pass->scaler, &event);
    return failed || pass->out_of_memory ? -ENOMEM : 0;
}

static int compare_ordinals(const void *first, const void *second)
{
    return COMPARE(*(const uint64_t *)first, *(const uint64_t *)second);
}

/* Each sample stands for one period, and a throttle for the periods that were not sampled. */
double first_pass_throttled_clock_share(const struct first_pass *pass)
{
    double throttled_ns = (double)pass->throttles.clock_ns;
    return throttled_ns > 0 ? throttled_ns / (throttled_ns + clock_sampled_ns(&pass->scaler.clock)) : 0;
}

static int judge_rows(struct first_pass *pass)
{
    struct offcpu_row *row;
    for (size_t i = 0; (row = rows_at(&pass->rows, i)); i++) {
        if (row->method == OFFCPU_DECLINED || pass->has_skipping_samples)
            *row = (struct offcpu_row){row->kind, row->name, OFFCPU_DECLINED, .samples = row->samples,
                                       .lacks_count = true};
    }

    if (!pass->has_skipping_samples && !pass->catalog.has_own_events) {
        if (scaler_estimate(&pass->scaler, &pass->rows))
            return -ENOMEM;
        bool was_throttled = first_pass_throttled_clock_share(pass) > MATERIAL_THROTTLED_SHARE;
        if (scaler_decide(&pass->scaler, was_throttled, first_pass_is_lower_bound(pass), &pass->rows, &pass->plan))
            return -ENOMEM;
    }

    bool is_lower_bound = first_pass_is_lower_bound(pass);
    for (size_t i = 0; (row = rows_at(&pass->rows, i)); i++) {
        bool lacks_waits = row->kind == OFFCPU_LOCK &&
                           (first_pass_lacks_many_waits(pass) || lock_totals_lack_waits(&pass->sums.locks) ||
                            untraced_spins_affect(&pass->untraced_spins, row));
        row->is_lower_bound |= is_lower_bound || lacks_waits;
        if (is_lower_bound)
            details_of_row(row)->max_missing_ns = 0;
    }
    rows_sort(&pass->rows);
    return 0;
}

/* Of all threads but the idle task, or 0 if it is unknown. */
static uint64_t running_ns_of(const struct first_pass *pass)
{
    const struct threads *threads = &pass->threads;
    uint64_t ns = pass->sums.running_ns;
    for (size_t i = 0; threads->has_switch_records && i < threads->all.count; i++) {
        const struct thread *thread = ((struct thread **)threads->all.items)[i];
        if (thread->tid > 0 && thread->state != THREAD_UNSEEN)
            saturating_add(&ns, thread_run_ns(threads, thread, threads->end));
    }
    return ns;
}

/*
 * perf notes the time of day as it starts. In a time namespace, it pairs that with a clock that the records do not
 * have.
 */
uint64_t first_pass_wall_clock_offset(const struct first_pass *pass)
{
    uint64_t noted_at = pass->wall_clock.time;
    uint64_t start = pass->threads.start;
    bool fits =
        noted_at <= saturating_sum(start, MAX_CLOCK_LAG_NS) && start <= saturating_sum(noted_at, MAX_SILENCE_NS);
    return pass->wall_clock.wall_time && fits ? pass->wall_clock.wall_time - noted_at : 0;
}

int first_pass_finish(struct first_pass *pass, uint64_t lost_samples)
{
    uint64_t *lost_records = &pass->pairer.quality[OFFCPU_LOST_RECORDS];
    bool has_unplaced_losses = pass->lacks_records || lost_samples > *lost_records;
    /* The silence after the last record is sleep only if no record is missing there. */
    struct threads *threads = &pass->threads;
    if (threads->knows_extent && !has_unplaced_losses && threads->declared.end > threads->end)
        threads->end = threads->declared.end;
    pairer_finish(&pass->pairer, has_unplaced_losses);
    array_sort(&pass->unpaired_entries, sizeof(uint64_t), compare_ordinals);

    /* Both sorts of record count the same losses. */
    if (lost_samples > *lost_records)
        *lost_records = lost_samples;

    pass->pairer.quality[OFFCPU_BAD_PAYLOAD] += pass->sums.invalid_count;
    bool is_damaged = pass->lacks_records || pass->sums.invalid_count;
    pass->lacks_records |= pass->sums.status.values[OWN_LOST_THREADS] != 0;
    pass->ns_per_tick_weight = ticks_ns_per_weight(&pass->ticks, &pass->catalog, running_ns_of(pass));
    if (pass->catalog.has_own_locks)
        untraced_spins_subtract(&pass->untraced_spins, &pass->sums.locks, pass->ns_per_tick_weight);
    if (judge_rows(pass))
        return -ENOMEM;
    if (pass->catalog.has_own_events) {
        sum_totals_finish(&pass->sums, threads, &pass->rows, is_damaged);
        sum_totals_warn(&pass->sums, &pass->messages);
    }
    if (pass->spans)
        span_source_finish(pass->spans);
    warn_about_scaling(pass);
    warn_about_recording(pass);
    warn_about_locks(pass);
    return pass->out_of_memory || pass->messages.out_of_memory ? -ENOMEM : 0;
}

bool first_pass_can_charge(const struct first_pass *pass, const struct family *family)
{
    return family_is_pairable(family) && !pass->has_skipping_samples;
}

bool first_pass_found_unpaired(const struct first_pass *pass, const struct event *entry)
{
    const struct array *unpaired = &pass->unpaired_entries;
    return unpaired->count &&
           bsearch(&entry->ordinal, unpaired->items, unpaired->count, sizeof(uint64_t), compare_ordinals);
}
