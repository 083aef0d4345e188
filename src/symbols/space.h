/*
 * What lies where in an address space. A file's samples are not in the order of time, so for those it also keeps what
 * lay there before.
 */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

struct region {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    void *content; /* the caller's; may be NULL */
    uint64_t born;
    uint64_t died;
    uint64_t reach; /* the highest end of this one and all before it */
};

/* A zeroed one is empty, and keeps no history. Changes come in the order of time. */
struct space {
    struct array regions; /* by their start */
    bool keeps_history;
};

void space_deinit(struct space *space);

/* These return false when out of memory. Of the region, the first five fields count. */
bool space_add(struct space *space, const struct region *region);
bool space_remove(struct space *space, uint64_t start, uint64_t end, uint64_t time);
/* As by a fork. `parent` may be NULL, as for an exec. */
bool space_replace(struct space *space, const struct space *parent, uint64_t time);

/* NULL if there is none. `space` may be NULL too. */
const struct region *space_find(const struct space *space, uint64_t address, uint64_t time);
/* The living region that starts last before an address, or NULL. */
const struct region *space_find_before(const struct space *space, uint64_t address);
uint64_t space_highest_address(const struct space *space);
