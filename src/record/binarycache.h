/* perf's cache of binaries by build ID, ~/.debug, where perf and our parser look for a file that is gone or changed. */
#pragma once

#include "record/binaries.h"

/*
 * Adds what the cache lacks. Of a whole machine, only those that are no longer, or never were, at their path. Under
 * sudo, it is the caller's cache. A failure is a warning.
 */
void cache_binaries(const struct binaries *binaries);
/* The folder that has .debug: our home, or that of sudo's caller. */
const char *cache_home(void);
