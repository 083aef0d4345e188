#pragma once

/*
 * For the few functions that each record passes. All that they call is inlined, with LTO also from other files.
 * Without `hot`, GCC takes what lies behind many branches for rare, and makes that small and slow.
 */
#define FOR_EACH_RECORD __attribute__((flatten, hot))
