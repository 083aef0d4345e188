/*
 * A recording is written into a new folder beside FILE, and takes FILE's place only when it is whole. A folder,
 * because perf may choose other names, write several files, or write a folder itself.
 */
#pragma once

#include "record/backend.h"

#include <limits.h>

/* Set the first two and `lock` to -1, and zero the rest. */
struct draft {
    struct session *session;
    const char *path;
    char folder[PATH_MAX];
    char file[PATH_MAX]; /* to record into; empty if the path is a stream */
    int lock;
    bool is_shown;
};

/* Prints the error and returns false if the request's output, or a file that goes with it, must not be replaced. */
bool draft_may_replace(const struct request *request);

/* Prints the error and returns false on failure. */
bool draft_open(struct draft *draft);

/* For a draft that is whole at all times. If there is no FILE yet, it gets that name too, and so is found after a
 * crash. */
void draft_show(struct draft *draft);

/*
 * Completes each whole recording, and moves it out of the folder. Its kernel symbols go beside it, and an earlier one
 * becomes FILE.old. Returns false if one has to stay in the folder. `recording` gets a descriptor if there is just one,
 * else -1.
 */
bool draft_finish(struct draft *draft, const struct outcome *outcome, int *recording);
