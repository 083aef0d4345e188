/* Closes the ledger: the threads' budgets, the lists, and what the user has to know about this query. */
#include "base/saturate.h"
#include "ledger/filter.h"
#include "ledger/groups.h"

#include <stdlib.h>

struct budgeting {
    struct offcpu_ledger *ledger;
    struct coverage coverage;
};

static struct coverage coverage_of(const struct offcpu_ledger *ledger)
{
    const struct offcpu_survey *survey = ledger->survey;
    /* Only on a whole CPU does sched_switch also show a thread's return. */
    const struct catalog *catalog = &survey->catalog;
    struct coverage coverage = {
        .has_switches =
            survey->has_switch_records || (catalog->has_every_sched_switch && ledger_watches_whole_cpus(ledger)),
        .misses_cpus = survey->misses_cpus,
        .softirq_method = OFFCPU_MEASURED,
    };
    for (size_t i = 0; i < catalog->family_count; i++)
        coverage.has_kind[catalog->families[i].kind] |= survey_can_charge(survey, &catalog->families[i]);

    for (size_t i = 0; i < offcpu_survey_row_count(survey); i++) {
        const struct offcpu_row *row = offcpu_survey_row(survey, i);
        coverage.has_kind[row->kind] |= row->method != OFFCPU_DECLINED;
        if (row->kind != OFFCPU_SOFTIRQ)
            continue;
        coverage.softirq_method = row->method > coverage.softirq_method ? row->method : coverage.softirq_method;
        coverage.softirq_ns = saturating_sum(coverage.softirq_ns, row->total_ns);
        coverage.softirq_error_ns = saturating_sum(coverage.softirq_error_ns, row->error_ns);
    }
    for (size_t i = 0; i < offcpu_survey_row_count(survey); i++) {
        const struct offcpu_row *row = offcpu_survey_row(survey, i);
        coverage.is_lower_bound |=
            coverage.has_kind[row->kind] && (row->is_lower_bound || row->method == OFFCPU_DECLINED);
    }
    coverage.sample_worth_ns = survey->plan.mean_ns;
    return coverage;
}

static void add_budget(void *context, void *entry)
{
    const struct budgeting *budgeting = context;
    struct offcpu_ledger *ledger = budgeting->ledger;
    struct member *member = entry;
    if (member->tid <= 0 || !passes_thread(&ledger->query, member))
        return;
    struct offcpu_budget budget = account_close(&member->account, &ledger->period, &budgeting->coverage);
    if (!budget.wall_ns)
        return;

    budget.thread = roster_thread(&ledger->roster, member->tid);
    struct offcpu_budget *slot = array_append(&ledger->results.budgets, sizeof(*slot));
    if (slot)
        *slot = budget;
    else
        ledger->out_of_memory = true;
}

static uint64_t busy_ns(const struct offcpu_budget *budget)
{
    return budget->wall_ns - budget->ns[OFFCPU_USE_OTHER_OFF_CPU] - budget->ns[OFFCPU_USE_UNKNOWN];
}

static int compare_budgets(const void *first_budget, const void *second_budget)
{
    const struct offcpu_budget *first = first_budget;
    const struct offcpu_budget *second = second_budget;
    if (busy_ns(first) != busy_ns(second))
        return busy_ns(first) > busy_ns(second) ? -1 : 1;
    return first->thread.tid < second->thread.tid ? -1 : 1;
}

static void add_budgets(struct offcpu_ledger *ledger, const struct coverage *coverage)
{
    const bool *has = coverage->has_kind;
    if (filters_more_than_threads_and_time(&ledger->query) ||
        !(has[OFFCPU_SOFTIRQ] || has[OFFCPU_HARDIRQ] || has[OFFCPU_LOCK]))
        return;
    table_visit(&ledger->roster.members, add_budget, &(struct budgeting){ledger, *coverage});
    struct array *budgets = &ledger->results.budgets;
    if (!budgets->count)
        return;
    qsort(budgets->items, budgets->count, sizeof(struct offcpu_budget), compare_budgets);

    if (!coverage->has_switches)
        messages_add(&ledger->results.messages, OFFCPU_NOTE,
                     "Without context switches, running cannot be told from off-CPU time. %s",
                     ledger->survey->is_ftrace ? "Enable sched:sched_switch." : "Record with --switch-events.");
    else if (coverage->misses_cpus)
        messages_add(&ledger->results.messages, OFFCPU_NOTE,
                     "Not every CPU was recorded, so a thread that is not seen may be running on another.");
}

static void add_slowest(struct offcpu_ledger *ledger)
{
    for (size_t kind = 0; kind < OFFCPU_KIND_COUNT; kind++) {
        const struct array *intervals = &ledger->slowest[kind].intervals;
        for (size_t i = 0; i < intervals->count && !ledger->survey->has_skipping_samples; i++) {
            struct offcpu_slow_interval *interval = array_append(&ledger->results.slowest, sizeof(*interval));
            if (!interval) {
                ledger->out_of_memory = true;
                return;
            }
            *interval = ((const struct offcpu_slow_interval *)intervals->items)[i];
            interval->thread = roster_thread(&ledger->roster, interval->thread.tid);
        }
    }
}

static void advise_on_locks(struct offcpu_ledger *ledger)
{
    const struct offcpu_query *query = &ledger->query;
    struct messages *messages = &ledger->results.messages;
    bool needs_frames =
        query->lock_frames.count || (query->grouping == OFFCPU_BY_CALLER && passes_kind(query, OFFCPU_LOCK));
    bool needs_symbols = needs_frames || query->locks.count || query->grouping == OFFCPU_BY_ADDRESS;
    size_t row_count = offcpu_survey_row_count(ledger->survey);
    const struct offcpu_row *last = row_count ? offcpu_survey_row(ledger->survey, row_count - 1) : NULL;

    if (!catalog_locks(&ledger->survey->catalog) && !passes_kind(query, OFFCPU_SOFTIRQ) &&
        passes_kind(query, OFFCPU_LOCK))
        messages_add(messages, OFFCPU_WARNING,
                     "The recording has no lock events. Record them with: hotspot-softirq record --locks -- COMMAND");
    if (!last || last->kind != OFFCPU_LOCK || last->method == OFFCPU_DECLINED)
        return;
    if (needs_frames && !catalog_locks(&ledger->survey->catalog)->entry->has_stack)
        messages_add(messages, OFFCPU_WARNING,
                     "The lock events have no stacks, so their callers are unknown. Record them with perf and -g.");
    else if (needs_symbols && ledger->sites.has_looked_up && !ledger->sites.has_symbols && !ledger->survey->is_ftrace)
        messages_add(messages, needs_frames ? OFFCPU_WARNING : OFFCPU_NOTE,
                     "No kernel symbol was found for any lock wait. Give the recorded kernel's with --kallsyms.");
}

static void advise_on_interrupt_callers(struct offcpu_ledger *ledger)
{
    if (ledger->query.grouping == OFFCPU_BY_CALLER && ledger->replay.has_begun && !ledger->replay.has_found_names &&
        ledger->subtotals.by_key.count)
        messages_add(&ledger->results.messages, OFFCPU_WARNING,
                     "The callers of interrupts are unknown. They need a perf recording with stacks, and the recorded "
                     "machine's symbols from --sysroot or --kallsyms.");
}

static void advise(struct offcpu_ledger *ledger)
{
    const struct offcpu_query *query = &ledger->query;
    struct messages *messages = &ledger->results.messages;
    bool has_rows = offcpu_survey_row_count(ledger->survey);
    advise_on_locks(ledger);
    advise_on_interrupt_callers(ledger);
    if (ledger->replay.has_begun)
        attributor_note_borrowed_stacks(&ledger->replay.attributor, messages);

    if (query->grouping == OFFCPU_BY_HANDLER && !ledger->survey->catalog.clock)
        messages_add(messages, OFFCPU_WARNING,
                     "Handlers are told by clock samples with stacks, and the recording has none. Record them with: "
                     "hotspot-softirq record -- COMMAND");
    else if (query->grouping == OFFCPU_BY_HANDLER && ledger->results.lines.count && !ledger->handlers.has_symbols)
        messages_add(messages, OFFCPU_WARNING,
                     "Handlers are told by kernel symbols, and none was found. Give the recorded kernel's with "
                     "--kallsyms.");

    if (has_rows && (query->grouping == OFFCPU_BY_CGROUP || query->cgroups.count) && !ledger->roster.has_cgroups)
        messages_add(messages, OFFCPU_WARNING, "The recording has no cgroups. Record with perf and --all-cgroups.");
    else if (has_rows && filters_anything(query) && !ledger->results.lines.count)
        messages_add(messages, OFFCPU_NOTE, "No interval passes the filters.");
}

const struct offcpu_statement *offcpu_ledger_close(struct offcpu_ledger *ledger)
{
    struct results *results = &ledger->results;
    struct offcpu_statement *statement = &results->statement;
    const struct offcpu_survey *survey = ledger->survey;
    for (size_t i = 0; i < offcpu_survey_message_count(survey); i++) {
        const struct offcpu_message *message = offcpu_survey_message(survey, i);
        messages_add(&results->messages, message->severity, "%s", message->text);
    }

    ledger_finish(ledger);
    const struct coverage coverage = coverage_of(ledger);
    add_budgets(ledger, &coverage);
    groups_build(ledger);
    groups_list(ledger, &ledger->latencies, &results->latencies);
    groups_list(ledger, &ledger->owners, &results->owners);
    add_slowest(ledger);
    advise(ledger);

    statement->grouping = ledger->query.grouping;
    statement->start = ledger->period.start;
    statement->end = ledger->period.end;
    for (enum offcpu_kind kind = 0; kind < OFFCPU_KIND_COUNT; kind++) {
        statement->has_kind[kind] = coverage.has_kind[kind];
        statement->is_exact[kind] = coverage.has_kind[kind] && !coverage.is_lower_bound &&
                                    (kind != OFFCPU_SOFTIRQ || coverage.softirq_method == OFFCPU_MEASURED);
    }
    for (enum offcpu_reason reason = 0; reason < OFFCPU_REASON_COUNT; reason++)
        statement->quality[reason] = offcpu_survey_quality(survey, reason);

    statement->budgets = results->budgets.items;
    statement->budget_count = results->budgets.count;
    statement->groups = results->groups.items;
    statement->group_count = results->groups.count;
    statement->latencies = results->latencies.items;
    statement->latency_count = results->latencies.count;
    statement->owners = results->owners.items;
    statement->owner_count = results->owners.count;
    statement->slowest = results->slowest.items;
    statement->slowest_count = results->slowest.count;
    statement->messages = results->messages.items.items;
    statement->message_count = results->messages.items.count;
    return ledger_ran_out_of_memory(ledger) ? NULL : statement;
}

void results_deinit(struct results *results)
{
    array_deinit(&results->budgets);
    array_deinit(&results->lines);
    array_deinit(&results->groups);
    array_deinit(&results->latencies);
    array_deinit(&results->owners);
    array_deinit(&results->slowest);
    messages_deinit(&results->messages);
}
