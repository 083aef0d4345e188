/*
 * Merges counts and charges with the same thread, CPU and stack. The first one opens a window, and the sum of all
 * that begin within it stands at the time of that first one.
 */
#pragma once

#include "base/table.h"
#include "hotspot/outputqueue.h"

struct folds {
    struct table open;
    uint64_t window_ns;
    struct fold *recent[16]; /* by event, since one interval takes turns with the counts of its two ends */
};

void folds_add(struct folds *folds, struct output_queue *queue, const struct item *item);
/* To be called before a count or charge leaves the output queue. */
void folds_close(struct folds *folds, const struct item *item);
