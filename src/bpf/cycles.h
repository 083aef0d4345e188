/* The speed of the PMU's cycle counter, from which the clock gets a fixed period. */
#pragma once

#include <stdint.h>

/* At full speed. 0 without a counter that runs. */
uint64_t cycles_per_second(void);
