/* What only our own commands need of a ledger. */
#pragma once

#include "offcpuledger.h"

struct summary;
/* All results, once offcpu_ledger_close() has succeeded. See aggregate/results.h. */
const struct summary *ledger_summary(const struct offcpu_ledger *ledger);

/*
 * For the live view: cuts the threads' times and the lock waits at the ends of an interval. Unlike a query's range,
 * this leaves nothing out: each interval counts where it ends. Call it once there is a survey, and again when `to` is
 * known; 0 until then.
 */
void ledger_cut(struct offcpu_ledger *ledger, uint64_t from, uint64_t to);
/* Likewise: from now on, the payload of each of the collector's samples is a struct own_record. */
void ledger_take_structs(struct offcpu_ledger *ledger);

/* Replaces the query's range of time, for one that depends on the recording. Call it before the survey is made. */
void ledger_set_range(struct offcpu_ledger *ledger, uint64_t from, uint64_t to);
/* By its number, or all with 0 */
void ledger_keep_one_incident(struct offcpu_ledger *ledger, size_t number);
struct provenance;
/* Call it once the ledger is closed. The provenance must outlive the summary's use. */
void ledger_set_provenance(struct offcpu_ledger *ledger, const struct provenance *provenance);

/* Leaves the statement's `budgets` NULL, for an output that asks summary_split(). Their count stays. */
void ledger_omit_budgets(struct offcpu_ledger *ledger);
/* Keeps each interval and sum, for aggregate/history.h. Call it before the survey is made. */
void ledger_keep_history(struct offcpu_ledger *ledger);
/* Likewise, for aggregate/timeslices.h and aggregate/stacktimes.h. Ask for the waits first. */
void ledger_keep_timeline(struct offcpu_ledger *ledger);
