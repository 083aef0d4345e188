/* Whether something passes the filters of a query. */
#ifndef OFFCPU_LEDGER_FILTER_H
#define OFFCPU_LEDGER_FILTER_H

#include "ledger/roster.h"

bool passes_kind(const struct offcpu_query *query, enum offcpu_kind kind);
bool passes_thread(const struct offcpu_query *query, const struct member *member);
/* By time, CPU, thread and cgroup. */
bool passes_place(const struct offcpu_query *query, struct roster *roster, const struct offcpu_place *place);

bool passes_lock_type(const struct offcpu_query *query, uint32_t flags);
/* `symbol` may be NULL. */
bool passes_lock(const struct offcpu_query *query, uint64_t address, const char *symbol);
bool passes_lock_stack(const struct offcpu_query *query, const struct offcpu_record *record);

bool filters_locks(const struct offcpu_query *query);
/* Off-CPU time has no CPU, cgroup or lock, so a thread's time cannot be split under such a filter. */
bool filters_more_than_threads_and_time(const struct offcpu_query *query);
bool filters_anything(const struct offcpu_query *query);

#endif
