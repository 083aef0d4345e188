/* Chooses the list of the kernel's symbols for a recording. */
#pragma once

#include "os/errors.h"
#include "os/kallsyms.h"

struct chosen_kallsyms {
    char path[PATH_MAX];     /* empty if there is none */
    int copy;                /* of the list inside the recording, which the path then leads to; or -1 */
    struct failure mismatch; /* a warning, if FILE.kallsyms is of another kernel */
};

/*
 * The one rule: the user's list, which may be NULL; else the one that the recording holds; else FILE.kallsyms, if that
 * has the kernel where the recording has it. `descriptor` is the recording as spool() gives it.
 */
void kallsyms_choose(struct chosen_kallsyms *chosen, const char *users, const char *recording, int descriptor);
void kallsyms_close(struct chosen_kallsyms *chosen);

/* Whether the list at `path` has the kernel where the recording has it. */
bool kallsyms_fit_recording(const char *path, int descriptor);
