/* The first pass over the kernel's tracepoints: pairs them, and estimates the time of those that were thinned. */
#include "trace/tracepoints.h"

#include "base/hot.h"
#include "base/saturate.h"

#include <errno.h>
#include <string.h>

#define MATERIAL_THROTTLED_SHARE 0.01
/* perf enables and disables events one by one, which leaves a few orphans at both ends of any recording. */
#define HARMLESS_ORPHANS 32
#define PAIRS_PER_HARMLESS_ORPHAN 50

FOR_EACH_RECORD static void on_paired(void *context, const struct interval *interval)
{
    struct tracepoints *source = context;
    struct first_pass *pass = source->pass;
    struct offcpu_row *row = interval->entry.row;
    uint64_t gross_ns = interval->end - interval->place.time;
    uint64_t listed_ns = interval_is_wait(interval) ? gross_ns : interval->net_ns;
    row->count++;
    row->total_ns += listed_ns;
    row->off_cpu_ns += interval->delays_thread ? interval->net_ns : 0;
    row->max_ns = listed_ns > row->max_ns ? listed_ns : row->max_ns;

    source->pair_count += !interval_is_wait(interval);
    if (!pass->consumer && is_long_wait(interval))
        pass->out_of_memory |= !long_waits_add(&source->long_waits, interval);
    else if (gross_ns > source->longest_interval_ns)
        source->longest_interval_ns = gross_ns;
    if (pass->consumer)
        tracepoint_spans_take_interval(source, interval);
    else
        spikes_count(&pass->spikes, row->kind, interval->net_ns);
}

static void on_dropped(void *context, const struct event *entry)
{
    struct tracepoints *source = context;
    uint64_t *ordinal = array_append(&source->unpaired_entries, sizeof(*ordinal));
    if (ordinal)
        *ordinal = entry->ordinal;
    else
        source->pass->out_of_memory = true;
}

static struct contents contents_of(const struct catalog *catalog)
{
    struct contents contents = {.has_intervals = catalog->family_count, .has_locks = catalog_locks(catalog)};
    for (size_t i = 0; i < catalog->family_count; i++)
        contents.has_hardirqs |=
            catalog->families[i].kind == OFFCPU_HARDIRQ && family_has_both_ends(&catalog->families[i]);
    for (size_t i = 0; i < catalog->info_count; i++)
        contents.has_wait_stacks |= catalog->infos[i].role == ROLE_SCHED_SWITCH && catalog->infos[i].has_stack;
    return contents;
}

static void init(struct first_pass *pass, const struct offcpu_recording *recording)
{
    struct tracepoints *source = pass->state;
    source->pass = pass;
    source->pairer = (struct pairer){.tracker = &pass->threads, .observer = {source, on_paired, on_dropped}};
    scaler_init(&source->scaler, recording, &pass->catalog, &source->pairer, &pass->rows);
    tracepoint_spans_init(source);
    pass->threads.sink = (struct span_sink){pass, first_pass_send};
    pass->contents = contents_of(&pass->catalog);
    pass->contents.has_estimates = source->scaler.uses_clock;
}

static void deinit(struct first_pass *pass)
{
    struct tracepoints *source = pass->state;
    tracepoint_spans_deinit(source);
    scaler_deinit(&source->scaler);
    array_deinit(&source->plan.spans);
    pairer_deinit(&source->pairer);
    array_deinit(&source->unpaired_entries);
    table_deinit(&source->long_waits);
}

FOR_EACH_RECORD static int take(struct first_pass *pass, struct event *event)
{
    struct tracepoints *source = pass->state;
    source->skips_wait_stacks |= event->info && event->info->names_waits && event->cost > 1;
    bool is_paired = event->type == EVENT_ENTRY || event->type == EVENT_EXIT || event->type == EVENT_LOCK_BEGIN ||
                     event->type == EVENT_LOCK_END;
    source->has_skipping_samples |= is_paired && event->record->period > 1;
    if (event->row && event->info) {
        event->row->samples += event->info == event->info->family->entry;
        if (!family_is_pairable(event->info->family))
            event->row->method = OFFCPU_DECLINED; /* until the scaler finds a figure */
    }
    if (event_is_tick(event) && pass->contents.has_locks)
        untraced_spins_sample(&pass->untraced_spins, event, tick_weight(event, &pass->catalog),
                              pairer_is_waiting(&source->pairer, event));
    bool failed = (pass->consumer && tracepoint_spans_take_event(source, event)) ||
                  pairer_event(&source->pairer, event) || scaler_event(&source->scaler, event);
    return failed ? -ENOMEM : 0;
}

static bool has_many_orphans(const struct tracepoints *source)
{
    /* Events that are switched on and off leave orphans each time, and the thinned pairs stand for those. */
    if (source->scaler.uses_pairs && source->scaler.is_needed)
        return false;
    return tracepoints_orphan_count(source) > HARMLESS_ORPHANS + source->pair_count / PAIRS_PER_HARMLESS_ORPHAN;
}

static int estimate_thinned_rows(struct tracepoints *source)
{
    struct first_pass *pass = source->pass;
    struct offcpu_row *row;
    for (size_t i = 0; (row = rows_at(&pass->rows, i)); i++) {
        if (row->method == OFFCPU_DECLINED || source->has_skipping_samples)
            *row = (struct offcpu_row){row->kind, row->name, OFFCPU_DECLINED, .samples = row->samples,
                                       .lacks_count = true};
    }
    if (source->has_skipping_samples)
        return 0;
    if (scaler_estimate(&source->scaler, &pass->rows))
        return -ENOMEM;
    bool was_throttled = tracepoints_throttled_clock_share(source) > MATERIAL_THROTTLED_SHARE;
    bool lacks_records = first_pass_is_lower_bound(pass) || has_many_orphans(source);
    return scaler_decide(&source->scaler, was_throttled, lacks_records, &pass->rows, &source->plan);
}

/* Of all threads but the idle task, or 0 if it is unknown. */
static uint64_t running_ns_of(const struct threads *threads)
{
    uint64_t ns = 0;
    for (size_t i = 0; threads->has_switch_records && i < threads->all.count; i++) {
        const struct thread *thread = ((struct thread **)threads->all.items)[i];
        if (thread->tid > 0 && thread->state != THREAD_UNSEEN)
            saturating_add(&ns, thread_run_ns(threads, thread, threads->end));
    }
    return ns;
}

static int finish(struct first_pass *pass)
{
    struct tracepoints *source = pass->state;
    pairer_finish(&source->pairer, pass->has_unplaced_losses);
    array_sort(&source->unpaired_entries, sizeof(uint64_t), compare_ordinals);
    for (size_t reason = 0; reason < OFFCPU_REASON_COUNT; reason++)
        pass->quality[reason] += source->pairer.quality[reason];
    pass->ns_per_tick_weight = ticks_ns_per_weight(&pass->ticks, &pass->catalog, running_ns_of(&pass->threads));

    if (estimate_thinned_rows(source))
        return -ENOMEM;
    pass->has_many_orphans = has_many_orphans(source);
    first_pass_close_rows(pass, tracepoints_lack_many_waits(source));
    if (pass->consumer)
        tracepoint_spans_finish(source);
    warn_about_scaling(source);
    warn_about_tracepoints(source);
    return source->raises.out_of_memory ? -ENOMEM : 0;
}

static void cover(const struct first_pass *pass, struct coverage *coverage)
{
    const struct tracepoints *source = pass->state;
    const struct catalog *catalog = &pass->catalog;
    const struct family *softirqs = catalog_softirqs(catalog);
    bool has_whole_cpus = threads_scope(&pass->threads) == OFFCPU_SCOPE_CPU;
    /* Only on a whole CPU does sched_switch also show a thread's return. */
    coverage->has_switches = pass->threads.has_switch_records || (catalog->has_every_sched_switch && has_whole_cpus);
    coverage->misses_cpus = pass->misses_cpus;
    coverage->has_wait_reasons = catalog->has_wait_reasons && coverage->has_switches && !pass->misses_cpus;
    /* A cgroup is recorded by CPU too, but without the idle task. */
    coverage->has_all_threads = has_whole_cpus && pass->threads.has_idle_samples;
    coverage->measures_recording_cost = softirqs && softirqs->entry && !softirqs->entry->calibration_count;
    coverage->samples_lack_counts = source->plan.lacks_counts;
    coverage->mean_sample_ns = source->plan.mean_ns;
    /* A clock can be limited to one of the two. */
    coverage->has_modes = catalog->clock && pass->ticks.has_user_ticks && pass->ticks.has_kernel_ticks;
    coverage->lacks_ticks =
        pass->quality[OFFCPU_LOST_RECORDS] || pass->throttles.clock_ns || !pass->ticks.has_kernel_ticks;
    coverage->guesses_io = pass->threads.guesses_io;
    for (size_t i = 0; i < catalog->family_count; i++)
        coverage->measures_kind[catalog->families[i].kind] |= tracepoints_can_charge(source, &catalog->families[i]);
    if (source->scaler.unreported_vectors && source->scaler.measured_ns == 0)
        coverage->measures_kind[OFFCPU_SOFTIRQ] = false;
}

const struct source tracepoint_source = {
    {sizeof(struct tracepoints), init, deinit, take, finish, cover},
    {sizeof(struct tracepoint_stacks), tracepoint_stacks_init, tracepoint_stacks_deinit, tracepoint_stacks_take,
     tracepoint_stacks_finish, tracepoint_stacks_note_borrowed, tracepoint_stacks_lag_ns},
};
