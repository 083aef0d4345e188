/* The names under which `record` asks perf for the events that it adds for itself. */
#pragma once

#include "decode/catalog.h"

#define THINNED_ENTRY "softirq_entry_thinned"
#define COUNTED_ENTRY "softirq_entry_counted"
#define THINNED_EXIT "softirq_exit_thinned"
#define CALIBRATION "softirq_entry_twin"
#define SWITCH_WITH_CHAIN "sched_switch_fp"
#define BARE_SWITCH "sched_switch_pc"
#define WAKEUP "sched_wakeup_pc"

/* A user can record these too. */
#define SOFTIRQ_ENTRY "irq:softirq_entry"
#define SOFTIRQ_EXIT "irq:softirq_exit"
#define THREAD_EXIT "sched:sched_process_exit"

void catalog_name_event(struct catalog *catalog, struct event_info *info, const char *name);
/* Whether a count of the event's samples would tell the user nothing. */
bool catalog_is_internal(const struct catalog *catalog, const struct event_info *info);
