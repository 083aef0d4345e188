#pragma once

/* For the few functions that each record passes. All that they call is inlined, with LTO also from other files. */
#define FOR_EACH_RECORD __attribute__((flatten))
