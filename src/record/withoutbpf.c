/* Stands in for the BPF back end in a build that lacked its tools. */
#include "record/backend.h"

#include <stdlib.h>

struct outcome record_with_bpf(struct session *session)
{
    (void)session;
    struct outcome outcome = {.status = EXIT_FAILURE};
    fail(&outcome.unavailable, "This build has no BPF collector. docs/building.md lists what that needs.");
    return outcome;
}
