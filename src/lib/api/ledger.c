/* Connects the spans of a traced recording to an aggregate. */
#include "api/ledger.h"
#include "api/querywarnings.h"
#include "api/survey.h"

#include <errno.h>
#include <stdlib.h>

struct offcpu_ledger {
    struct offcpu_listener listener;
    struct span_source source;
    struct aggregate aggregate;
    struct summary summary;
    struct messages host_warnings;
    struct messages messages;
};

struct offcpu_ledger *offcpu_ledger_new(const struct offcpu_query *query)
{
    struct offcpu_ledger *ledger = calloc(1, sizeof(*ledger));
    if (!ledger)
        return NULL;
    ledger->listener.spans = &ledger->source;
    aggregate_init(&ledger->aggregate, query);
    span_source_init(&ledger->source, &ledger->aggregate.request,
                     &(struct span_sink){&ledger->aggregate, aggregate_take});
    return ledger;
}

void offcpu_ledger_free(struct offcpu_ledger *ledger)
{
    if (!ledger)
        return;
    messages_deinit(&ledger->messages);
    messages_deinit(&ledger->host_warnings);
    summary_deinit(&ledger->summary);
    span_source_deinit(&ledger->source);
    aggregate_deinit(&ledger->aggregate);
    free(ledger);
}

const struct offcpu_listener *offcpu_ledger_listener(struct offcpu_ledger *ledger)
{
    return &ledger->listener;
}

void offcpu_ledger_ask_for_waits(struct offcpu_ledger *ledger, const struct offcpu_wait_query *query)
{
    aggregate_ask_for_waits(&ledger->aggregate, query);
    ledger->source.consumer.request = ledger->aggregate.request;
}

void ledger_cut(struct offcpu_ledger *ledger, uint64_t from, uint64_t to)
{
    ledger->aggregate.request.from = from;
    ledger->aggregate.request.to = to ? to : UINT64_MAX;
    ledger->source.first->cut_at = to;
}

void ledger_set_range(struct offcpu_ledger *ledger, uint64_t from, uint64_t to)
{
    aggregate_set_range(&ledger->aggregate, from, to);
    ledger->source.consumer.request = ledger->aggregate.request;
}

void ledger_keep_one_incident(struct offcpu_ledger *ledger, size_t number)
{
    ledger->aggregate.only_incident = number;
}

void ledger_set_provenance(struct offcpu_ledger *ledger, const struct provenance *provenance)
{
    ledger->summary.provenance = provenance;
}

void ledger_take_structs(struct offcpu_ledger *ledger)
{
    struct catalog *catalog = &ledger->source.first->catalog;
    for (size_t i = 0; i < catalog->info_count; i++)
        catalog->own_layouts[i].is_struct = true;
}

void ledger_keep_timeline(struct offcpu_ledger *ledger)
{
    aggregate_keep_timeline(&ledger->aggregate);
    ledger->source.consumer.request = ledger->aggregate.request;
}

void ledger_omit_budgets(struct offcpu_ledger *ledger)
{
    ledger->aggregate.omits_budgets = true;
}

void ledger_keep_history(struct offcpu_ledger *ledger)
{
    ledger->aggregate.keeps_history = true;
}

bool offcpu_ledger_needs_stacks(const struct offcpu_ledger *ledger)
{
    return span_source_needs_second_pass(&ledger->source);
}

void offcpu_ledger_begin_replay(struct offcpu_ledger *ledger, const struct offcpu_unwinder *unwinder)
{
    span_source_begin_second_pass(&ledger->source, unwinder);
}

int offcpu_ledger_replay(struct offcpu_ledger *ledger, const struct offcpu_record *record)
{
    return span_source_feed_second_pass(&ledger->source, record);
}

bool offcpu_ledger_skip(struct offcpu_ledger *ledger, uint64_t record_count)
{
    return span_source_skip_in_second_pass(&ledger->source, record_count);
}

int offcpu_ledger_end_replay(struct offcpu_ledger *ledger)
{
    bool failed = second_pass_finish(&ledger->source.second) || span_source_ran_out_of_memory(&ledger->source) ||
                  aggregate_ran_out_of_memory(&ledger->aggregate);
    return failed ? -ENOMEM : 0;
}

int offcpu_ledger_warn(struct offcpu_ledger *ledger, const char *text)
{
    messages_add_foreign(&ledger->host_warnings, OFFCPU_WARNING, text);
    return ledger->host_warnings.out_of_memory ? -ENOMEM : 0;
}

/* A report that only adds stacks to its waits has no wrong figure for a missing binary. */
static void add_host_warnings(struct offcpu_ledger *ledger)
{
    const struct span_request *request = &ledger->aggregate.request;
    if (request->kinds_with_stacks || !request->wants_wait_stacks)
        messages_append(&ledger->messages, &ledger->host_warnings);
    else if (ledger->host_warnings.items.count)
        messages_add(&ledger->messages, OFFCPU_NOTE,
                     "Some stacks can be short or lack names, since binaries or kernel symbols are missing. --format "
                     "folded lists them, and --sysroot and --kallsyms say where they are.");
}

const struct offcpu_statement *offcpu_ledger_close(struct offcpu_ledger *ledger)
{
    const struct coverage coverage = first_pass_coverage(ledger->source.first);
    if (!summary_init(&ledger->summary, &ledger->aggregate, &coverage) ||
        span_source_ran_out_of_memory(&ledger->source))
        return NULL;

    messages_append(&ledger->messages, &ledger->source.first->messages);
    add_host_warnings(ledger);
    stack_faults_warn(&ledger->source.stack_names.faults, &ledger->source.first->threads,
                      ledger->host_warnings.items.count > 0, &ledger->messages);
    warn_about_query(&ledger->source, &ledger->summary, &ledger->messages);
    ledger->summary.statement.messages = ledger->messages.items.items;
    ledger->summary.statement.message_count = ledger->messages.items.count;
    return ledger->messages.out_of_memory ? NULL : &ledger->summary.statement;
}

const struct summary *ledger_summary(const struct offcpu_ledger *ledger)
{
    return &ledger->summary;
}
