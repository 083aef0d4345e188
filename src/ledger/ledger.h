/* The ledger's state. ledger.c fills it from the survey, replay.c from a second pass, and statement.c reads it. */
#ifndef OFFCPU_LEDGER_LEDGER_H
#define OFFCPU_LEDGER_LEDGER_H

#include "attribute/attributor.h"
#include "ledger/handlers.h"
#include "ledger/raises.h"
#include "ledger/roster.h"
#include "ledger/sites.h"
#include "ledger/slowest.h"

struct replay {
    bool has_begun;
    bool has_found_names;
    struct offcpu_unwinder unwinder;
    struct attributor attributor;
    struct step step;
    struct table texts_of_stacks;
};

struct results {
    struct offcpu_statement statement;
    struct array budgets;
    struct array lines;
    struct array groups;
    struct array latencies;
    struct array owners;
    struct array slowest;
    struct messages messages;
};

struct offcpu_ledger {
    struct offcpu_query query;
    struct offcpu_listener listener;
    struct offcpu_survey *survey;
    bool out_of_memory;

    struct texts texts;
    struct roster roster;
    struct period period;
    bool has_seen_idle_task;
    /* With a time range, this one sees time stand still outside it, which cuts intervals at its ends. */
    struct pairer range_pairer;
    struct raises raises;
    struct stack_memo origins;
    enum softirq_origin origin_of_exit;
    struct sites sites;
    struct handlers handlers;

    struct subtotals subtotals;
    struct subtotals latencies;
    struct subtotals owners;
    struct slowest slowest[OFFCPU_KIND_COUNT];

    struct replay replay;
    struct results results;
};

bool ledger_watches_whole_cpus(const struct offcpu_ledger *ledger);
/* Whether the lines of this kind come from the second pass. */
bool ledger_replays(const struct offcpu_ledger *ledger, enum offcpu_kind kind);
/* Adds the time that the survey has scaled or estimated, and what only its end can tell. */
void ledger_finish(struct offcpu_ledger *ledger);
bool ledger_ran_out_of_memory(const struct offcpu_ledger *ledger);

void replay_deinit(struct replay *replay);
void results_deinit(struct results *results);

#endif
