/* perf's cache of binaries by build ID, ~/.debug, where perf and our parser look for a file that is gone or changed. */
#pragma once

#include "symbols/binaries.h"

/*
 * Adds what the cache lacks. Of a whole machine, only those that are no longer, or never were, at their path. Under
 * sudo, it is the caller's cache. A failure is a warning.
 */
void cache_binaries(const struct binaries *binaries, bool is_whole_machine);
void add_cache_folders(struct arguments *folders);
