/* Takes the unwound transcript on the relay's thread: keeps its history, watches it, and writes windows of it. */
#pragma once

#include "flight/triggers.h"
#include "flight/window.h"
#include "record/tasks.h"

#include <stdatomic.h>

struct keeper {
    atomic_bool is_due; /* a save */
    atomic_bool out_of_memory;
    atomic_bool is_short; /* the limit on memory has cost a part of the window */

    struct tasks tasks;
    struct names names;
    struct history history;
    struct transcript to_history;
    struct reel snapshot; /* what was open at the latest cut, if that was asked */
    struct transcript to_snapshot;
    struct triggers triggers;
    struct schedule schedule;
    struct record_file file;
    bool keeps_dumps;
    uint64_t sweeps_at;
};

/* For a zeroed one, which must not move afterwards. Its file has to be prepared before the first cut. */
struct transcript keeper_init(struct keeper *keeper, const struct request *request, struct processes *processes);
void keeper_deinit(struct keeper *keeper);

/* For the latest cut or the recording's end, whose snapshot has come. It is valid until the keeper takes more. */
struct window keeper_plan_window(struct keeper *keeper, uint64_t end);
/* Only once, and so in a child process unless it is the last. Sets errno on failure. */
bool keeper_write(struct keeper *keeper, const struct window *window, const char *path, struct window_totals *totals);
