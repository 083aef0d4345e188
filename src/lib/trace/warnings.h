/* What any source tells the user about the recording, and how to make a better one. */
#pragma once

#include "trace/firstpass.h"

#define RECORD_COMMAND "hotspot-softirq record -- COMMAND"
#define EXACT_COMMAND "hotspot-softirq record --exact -- COMMAND"
#define RECORD_LOCKS_COMMAND "hotspot-softirq record --locks -- COMMAND"

/* Records that were lost, throttled, late or damaged */
void warn_about_gaps(struct first_pass *pass, const char *cure_for_losses);
/* What the totals of lock waits leave out */
void warn_about_lock_waits(struct first_pass *pass, bool lacks_many_ends, uint64_t unfinished_count);
