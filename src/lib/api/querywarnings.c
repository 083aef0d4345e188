#include "api/querywarnings.h"

#include "aggregate/filter.h"
#include "trace/warnings.h"

static void warn_about_switches(const struct catalog *catalog, const struct summary *summary, struct messages *messages)
{
    if (summary->threads.count && !summary->coverage.has_switches)
        messages_add(messages, OFFCPU_NOTE, "Without context switches, running cannot be told from off-CPU time. %s",
                     catalog->recorder->cure_for_switches);
    else if (summary->threads.count && summary->coverage.misses_cpus)
        messages_add(messages, OFFCPU_NOTE,
                     "Not every CPU was recorded, so a thread that is not seen may be running on another.");
}

/* A command is recorded from its exec to its exit, and whole CPUs are never silent for long. */
static bool may_lack_sleep(const struct threads *threads)
{
    if (threads->knows_extent || !threads->has_switch_records || threads_scope(threads) == OFFCPU_SCOPE_CPU)
        return false;
    bool has_sleeper = false;
    for (size_t i = 0; i < threads->all.count; i++) {
        const struct thread *thread = ((struct thread **)threads->all.items)[i];
        if (thread->tid <= 0 || thread->ended_at)
            continue;
        if (thread->state == THREAD_RUNNING)
            return threads->starts_with_wakeup;
        has_sleeper |= thread_is_switched_out(thread);
    }
    return has_sleeper || threads->starts_with_wakeup;
}

static void warn_about_threads(const struct threads *threads, const struct summary *summary, struct messages *messages)
{
    if (summary->threads.count && may_lack_sleep(threads))
        messages_add(messages, OFFCPU_WARNING,
                     "The file does not say when the recording began and ended. Sleep before its first record and "
                     "after its last is missing, so shares of the wall time can be too high. Record with: "
                     "hotspot-softirq record -p PID");
    if (threads->has_outsiders)
        messages_add(messages, OFFCPU_WARNING,
                     "perf ran in a PID namespace. Threads outside it have the id 0, and are counted as the idle task. "
                     "Record from outside to tell them apart.");
}

static void warn_about_waits(const struct span_source *source, const struct summary *summary, struct messages *messages)
{
    const struct pool *busiest = pools_at(&summary->pools, 0);
    if (!busiest || !busiest->sum.details.has_waits)
        return;
    if (wall_split_lacks_wakeups(&busiest->sum))
        messages_add(
            messages, OFFCPU_NOTE,
            "%s, so the run queue's time is a minimum and may lack its finding. The rest of it counts as sleep or I/O. "
            "The BPF back end of `record` has every wake-up.",
            source->first->threads.has_wakeups ? "Some wake-ups were not recorded"
                                               : "The recording has no sched:sched_wakeup");
    if (summary->coverage.guesses_io)
        messages_add(messages, OFFCPU_NOTE, "Without a kernel stack to tell, an uninterruptible sleep counts as I/O.");
}

static void warn_about_parts(const struct summary *summary, struct messages *messages)
{
    const struct aggregate *aggregate = summary->aggregate;
    for (unsigned kind = 0; kind < KIND_COUNT; kind++) {
        const struct kind_summary *known = &summary->kinds[kind];
        if (!(aggregate->request.kinds & 1U << kind) || !known->has_time || known->is_exact ||
            !rows_first(summary->coverage.rows, kind))
            continue;
        bool was_thinned = kind == OFFCPU_SOFTIRQ && !summary->coverage.lacks_records;
        messages_add(messages, OFFCPU_NOTE,
                     "Not every %s was recorded whole. The slowest, maxima and histograms are drawn from those that "
                     "were, if any, so longer ones can be missing.%s",
                     kind_table[kind].interval, was_thinned ? " Record every softirq with: " EXACT_COMMAND : "");
    }
}

static void warn_about_hardirqs(const struct span_source *source, struct messages *messages)
{
    unsigned kinds = source->consumer.request.kinds;
    if (kinds & 1U << OFFCPU_HARDIRQ && kinds != ALL_KINDS && !source->first->contents.has_hardirqs)
        messages_add(
            messages, OFFCPU_WARNING,
            "The recording has no hardirq events. Record them with: hotspot-softirq record --hardirq -- COMMAND");
}

static void warn_about_lock_names(const struct span_source *source, struct messages *messages)
{
    const struct span_request *request = &source->consumer.request;
    const struct catalog *catalog = &source->first->catalog;
    const struct family *locks = catalog_locks(catalog);
    bool has_locks = source->first->contents.has_locks;
    bool wants_locks = request->kinds & 1U << OFFCPU_LOCK;
    if (!has_locks && wants_locks && request->kinds != ALL_KINDS)
        messages_add(messages, OFFCPU_WARNING,
                     "The recording has no lock events. Record them with: " RECORD_LOCKS_COMMAND);

    const struct offcpu_row *row = rows_first(&source->first->rows, OFFCPU_LOCK);
    if (!has_locks || !row || row->method == OFFCPU_DECLINED)
        return;
    bool needs_frames = request->wants_kernel_frames || (request->wants_callers && wants_locks);
    bool lacks_symbols = source->consumer.lock_sites.has_looked_up && !source->consumer.lock_sites.has_symbols;
    if (needs_frames && locks && !locks->entry->has_stack)
        messages_add(messages, OFFCPU_WARNING,
                     "The lock events have no stacks, so their callers are unknown. Record them with perf and -g.");
    else if ((needs_frames || request->wants_lock_symbols) && lacks_symbols && catalog->recorder->can_have_symbols)
        messages_add(messages, needs_frames ? OFFCPU_WARNING : OFFCPU_NOTE,
                     "No kernel symbol was found for any lock wait. Give the recorded kernel's with --kallsyms.");
}

static void warn_about_handlers(const struct span_source *source, const struct summary *summary,
                                struct messages *messages)
{
    if (!source->first->catalog.clock)
        messages_add(messages, OFFCPU_WARNING,
                     "Finding handlers needs clock samples with stacks, and the recording has none. Record them "
                     "with: " RECORD_COMMAND);
    else if (summary->lines.count && !source->consumer.has_handler_symbols)
        messages_add(
            messages, OFFCPU_WARNING,
            "Finding handlers needs kernel symbols, and none was found. Give the recorded kernel's with --kallsyms.");
}

void warn_about_query(const struct span_source *source, const struct summary *summary, struct messages *messages)
{
    const struct aggregate *aggregate = summary->aggregate;
    const struct offcpu_query *query = &aggregate->query;
    warn_about_switches(&source->first->catalog, summary, messages);
    warn_about_threads(&source->first->threads, summary, messages);
    warn_about_parts(summary, messages);
    if (source->consumer.request.wants_waits)
        warn_about_waits(source, summary, messages);
    if (summary->has_requests || summary->incidents.items.count)
        messages_append(messages, &source->first->request_messages);
    if (summary->coverage.has_sums && (query->from || query->to))
        messages_add(messages, OFFCPU_NOTE,
                     "The recording holds sums, so each end of the time range is true to within 10 ms.");
    warn_about_hardirqs(source, messages);
    warn_about_lock_names(source, messages);
    if (source->consumer.request.wants_callers &&
        span_source_kinds_for_second_pass(source) & aggregate->kinds_by_stack && source->has_second_pass &&
        !aggregate->has_named_stacks && aggregate->subtotals.by_key.count)
        messages_add(messages, OFFCPU_WARNING,
                     "The callers of interrupts are unknown. They need a recording with stacks, and the recorded "
                     "machine's symbols from --sysroot or --kallsyms.");
    if (source->has_second_pass)
        second_pass_note_borrowed_stacks(&source->second, messages);
    if (query->grouping == OFFCPU_BY_HANDLER)
        warn_about_handlers(source, summary, messages);

    bool has_rows = rows_at(&source->first->rows, 0);
    if (has_rows && (query->grouping == OFFCPU_BY_CGROUP || query->cgroups.count) &&
        !source->first->threads.has_cgroups)
        messages_add(messages, OFFCPU_WARNING, "The recording has no cgroups. Record with perf and --all-cgroups.");
    else if (has_rows && filters_anything(query) && !summary->lines.count)
        messages_add(messages, OFFCPU_NOTE, "No interval passes the filters.");
    else if (!messages->items.count && !summary->lines.count)
        messages_add(messages, OFFCPU_NOTE, "The recording has no interval of the kinds that were asked for.");
}
