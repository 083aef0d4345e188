/* The kernel's lists of CPUs, as arrays of struct offcpu_range, and how often a CPU may be sampled. */
#pragma once

#include "base/numbers.h"

/* Appends the list of that name, such as "online". One that the kernel lacks is empty. */
void read_cpu_list(const char *name, struct array *list);
bool cpu_list_has(const struct array *list, unsigned cpu);
/* How many CPUs the list of that name has. */
unsigned count_cpus(const char *name);

/* The samples a second that perf allows an event on one CPU, or 0 if that is unknown. */
unsigned long max_sample_rate(void);
