/* Whether something passes the filters of a query. */
#pragma once

#include "model/threads.h"

bool passes_kind(const struct offcpu_query *query, enum offcpu_kind kind);
bool passes_thread(const struct offcpu_query *query, const struct thread *thread);
/* By all filters but that of the kind. */
bool passes_span(const struct offcpu_query *query, const struct span *span);

/* Off-CPU time has no CPU, cgroup or lock, so a thread's time cannot be split under such a filter. */
bool filters_more_than_threads_and_time(const struct offcpu_query *query);
bool filters_anything(const struct offcpu_query *query);
