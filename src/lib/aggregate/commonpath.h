/* What most of some weighted stacks have in common. A stack is a text: its functions, outermost first, joined by ';'.
 */
#pragma once

#include "base/array.h"
#include "base/cursor.h"

#include <stdint.h>

struct weighted_path {
    const char *path;
    uint64_t weight;
};

/* The longest start of whole functions that more than this share of the weight has. The share is at least a half. */
struct text common_path(const struct array *paths, double share);
