/* A temporary folder that goes away with us, however we end. */
#pragma once

#include "os/errors.h"

#include <limits.h>
#include <sys/types.h>

/* A zeroed one is closed. */
struct scratch {
    char path[PATH_MAX / 2];
    pid_t remover;
    int lifeline; /* the remover waits until nobody has this pipe open */
};

bool scratch_open(struct scratch *scratch, struct failure *failure);
/* Returns once the folder has gone. */
void scratch_close(struct scratch *scratch);
