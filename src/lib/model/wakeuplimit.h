/* Shared with the kernel's program. */
#pragma once

/* No idle CPU takes this long to wake up and switch, unless something else keeps it. */
#define LONGEST_WAKEUP_NS 1000000
