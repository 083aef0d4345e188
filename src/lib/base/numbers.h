/* Decimal numbers and lists of them, as options take them. */
#pragma once

#include "base/array.h"
#include "offcpuledger.h"

bool parse_number(const char *text, uint64_t max, uint64_t *number);
/* Takes "0", or a time with its unit: ns, us, ms or s. */
bool parse_duration(const char *text, uint64_t max_ns, uint64_t *ns);
/* Appends an offcpu_range for each item of a list such as "0,2-3". Returns 0, -EINVAL or -ENOMEM. */
int parse_ranges(const char *text, uint64_t max, struct array *ranges);
