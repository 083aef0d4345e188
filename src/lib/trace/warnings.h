/* What the first pass tells the user about the recording, and how to make a better one. */
#pragma once

#include "trace/firstpass.h"

#define RECORD_COMMAND "hotspot-softirq record -- COMMAND"
#define EXACT_COMMAND "hotspot-softirq record --exact -- COMMAND"
#define RECORD_LOCKS_COMMAND "hotspot-softirq record --locks -- COMMAND"

bool first_pass_is_lower_bound(const struct first_pass *pass);
bool first_pass_lacks_many_waits(const struct first_pass *pass);

/* Where softirq time that was not measured comes from, and how far to trust it. */
void warn_about_scaling(struct first_pass *pass);
void warn_about_recording(struct first_pass *pass);
void warn_about_locks(struct first_pass *pass);
