/* Lists of processes from /proc, as arrays of int. Running out of memory ends the program. */
#pragma once

#include "base/array.h"

#include <stdbool.h>

void add_number(struct array *numbers, long number);
bool has_number(const struct array *numbers, int number);

/* Such as the processes in /proc, or the threads in /proc/PID/task. */
void list_numbered_entries(const char *folder, struct array *numbers);

/* Leaves out our own process and its children. */
void add_descendants(struct array *pids);
/* Their ids may be given to strangers. */
void drop_ended(struct array *pids);
