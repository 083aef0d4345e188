/* Whether something passes the filters of a query. */
#pragma once

#include "model/source.h"
#include "model/threads.h"

bool passes_kind(const struct offcpu_query *query, enum offcpu_kind kind);
bool passes_thread(const struct offcpu_query *query, const struct thread *thread);
/* By all filters but that of the kind. */
bool passes_span(const struct offcpu_query *query, const struct span *span);

/* Off-CPU time has no CPU, cgroup or lock, so a thread's time cannot be split under such a filter. */
bool filters_more_than_threads_and_time(const struct offcpu_query *query);

/* The part of any span's net time. A sample counts where it begins. */
uint64_t net_in_range(const struct span *span, const struct span_request *request);

bool filters_anything(const struct offcpu_query *query);
