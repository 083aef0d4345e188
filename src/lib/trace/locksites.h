/* Where a lock was waited for and released: callers, lock symbols and owners, from kernel frames alone. */
#pragma once

#include "decode/frames.h"
#include "model/source.h"
#include "pair/pairer.h"
#include "sums/sum.h"

struct lock_sites {
    const struct span_request *request;
    struct texts *texts;
    struct stack_memo callers;
    struct stack_memo kernel_frames;
    struct stack_memo owner_frames;
    struct table sites;
    struct table releases; /* the last one of each lock */

    bool has_looked_up;
    bool has_symbols;
    bool out_of_memory;
};

void lock_sites_deinit(struct lock_sites *sites);

/* Whether a kernel function only takes or releases a lock for its caller. */
bool is_locking_code(const char *name);

/* NULL if the request wants nothing of it. */
const struct site *lock_sites_begin(struct lock_sites *sites, const struct event *event);
void lock_sites_release(struct lock_sites *sites, const struct event *event);
/* The interval's wait, with the owner whose release ended it. */
struct lock_wait lock_sites_wait(const struct lock_sites *sites, const struct interval *interval);

/* Sets the site and the owner of waits that the kernel counted. */
void lock_sites_describe(struct lock_sites *sites, const struct event *event, const struct threads *threads,
                         bool big_endian, struct sum *sum);
