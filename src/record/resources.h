/* The limits on open files and on locked memory, both of which perf needs much of. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/types.h>

/* To the hard limit. Returns the limit that then holds. */
rlim_t raise_soft_limit(int resource);

/* Raises our limit, which perf inherits. Prints what is needed and returns false if that is not enough. */
bool reserve_descriptors(size_t count);
/* Without a few to spare, perf leaves parts of the file out and still succeeds. Prints what is needed if so. */
bool has_spare_descriptors(pid_t perf);

/* The size of each CPU's ring buffer. Raises our limit, and warns if it cannot be the size that a burst needs. */
size_t choose_ring_kb(void);
