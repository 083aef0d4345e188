/* The JSON about lock waits that the kernel counted. Each function returns NULL when out of memory. */
#pragma once

#include "output/objects.h"

json_t *lock_site_object(const struct lock_site *site);
/* The keys "disturbed" and "lock_failures" */
json_t *lock_coverage_object(const struct lock_coverage *locks);
